"""The largest input that is accepted. docs/formats.md lists the values.

Give these checks the sizes that a file declares, before reading what it holds. `where` names the
file, episode and field, and starts the message.
"""

import math
from collections.abc import Iterable, Sequence

from pes_models.errors import InputError

MAX_FRAME_SIDE = 8192
MAX_INPUT_SIDE = 1024
MAX_STEPS = 100_000
MAX_CAMERAS = 32
MAX_EPISODE_BYTES = 8 << 30
MAX_OPENING_M = 0.3
MAX_REACH_M = 10.0
MAX_ANCHORS = 8192
MAX_LAYER_WIDTH = 8192
MAX_LAYERS = 64
MAX_CHUNK_STEPS = 128
MAX_JSON_BYTES = 32 << 20
MAX_YAML_BYTES = 1 << 20
MAX_YAML_DEPTH = 20
MAX_YAML_VALUES = 100_000


def require_frame(height: int, width: int, where: str) -> None:
    """Refuse too large a camera image, before it is cropped and resized."""
    if not (0 < height <= MAX_FRAME_SIDE and 0 < width <= MAX_FRAME_SIDE):
        raise InputError(
            f"{where}: the image is {width}x{height} pixels, and the limit is 1 to "
            f"{MAX_FRAME_SIDE} a side. Use a usual resolution, or check the file for damage."
        )


def require_input_size(size: int, where: str) -> None:
    """Refuse too large a side for the square image that is stored and that a policy sees."""
    if not 0 < size <= MAX_INPUT_SIDE:
        raise InputError(
            f"{where}: the image size is {size} pixels, and the limit is 1 to {MAX_INPUT_SIDE}. "
            "Choose a size such as 84 or 128."
        )


def require_steps(steps: int, where: str) -> None:
    """Refuse an episode of too many steps."""
    if steps > MAX_STEPS:
        raise InputError(
            f"{where}: there are {steps:,} steps, and an episode's limit is {MAX_STEPS:,}. "
            "Split it into shorter episodes, or check the file for damage."
        )


def require_cameras(count: int, where: str) -> None:
    """Refuse too many cameras."""
    if count > MAX_CAMERAS:
        raise InputError(
            f"{where}: there are {count} cameras, and the limit is {MAX_CAMERAS}. "
            "Name only those that you need."
        )


def require_bytes(count: int, where: str) -> None:
    """Refuse an array of an episode, or all of them, that would take too much memory."""
    if count > MAX_EPISODE_BYTES:
        raise InputError(
            f"{where}: it would take {count / 2**30:,.1f} GiB of memory, and an episode's limit is "
            f"{MAX_EPISODE_BYTES >> 30} GiB. Use shorter episodes, or fewer or smaller images."
        )


def require_array(shape: Sequence[int], item_bytes: int, where: str) -> int:
    """Refuse too large an array of steps. Returns its bytes, for a check of the sum."""
    require_steps(shape[0] if shape else 1, where)
    count = item_bytes * math.prod(map(int, shape))
    require_bytes(count, where)
    return count


def require_episode(steps: int, input_sizes: Iterable[int], where: str) -> None:
    """Refuse too large an episode, with one square RGB image per camera and step."""
    sizes = list(input_sizes)
    require_cameras(len(sizes), where)
    for size in sizes:
        require_input_size(size, where)
    require_array((steps, sum(size * size for size in sizes), 3), 1, where)
