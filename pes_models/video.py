"""H.264 video files that play in a browser, PNG sheets, and captions for both."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import cv2
import imageio_ffmpeg
import numpy as np

from pes_models.errors import InputError
from pes_models.storage import atomic_output

SUFFIXES = (".mp4", ".mkv", ".mov")


@contextmanager
def video_writer(
    path: Path, rate_hz: float, force: bool = False
) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends a uint8 RGB frame (H, W, 3). The file appears when whole."""
    require_video(path)
    with atomic_output(path, force) as temporary, ExitStack() as stack:
        encoder: Any = None
        shape: tuple[int, ...] = ()

        def add(frame: np.ndarray) -> None:
            nonlocal encoder, shape
            if encoder is None:
                shape = frame.shape
                encoder = imageio_ffmpeg.write_frames(
                    str(temporary.absolute()),
                    (shape[1], shape[0]),
                    fps=rate_hz,
                    codec="libx264",
                    quality=None,
                    macro_block_size=2,
                    ffmpeg_log_level="error",
                    output_params=["-preset", "veryfast", "-crf", "20"],
                )
                stack.enter_context(closing(encoder)).send(None)
            if frame.shape != shape or frame.dtype != np.uint8:
                raise ValueError(f"Expected a uint8 frame {shape}, not {frame.dtype} {frame.shape}")
            encoder.send(np.ascontiguousarray(frame))

        yield add
        if encoder is None:
            raise ValueError(f"No frame was given for {path}")


def captioned(frame: np.ndarray, text: str) -> np.ndarray:
    """An RGB frame (H, W, 3) with a bar of text above it, (H + 24, W, 3)."""
    bar = np.full((24, frame.shape[1], 3), 32, np.uint8)
    font = cv2.FONT_HERSHEY_SIMPLEX
    (width, _), _ = cv2.getTextSize(text, font, 1.0, 1)
    scale = min(0.5, (frame.shape[1] - 12) / max(width, 1))
    cv2.putText(bar, text, (6, 17), font, scale, (255, 255, 255), 1, cv2.LINE_AA)
    return np.vstack([bar, frame])


def tiled(tiles: Sequence[np.ndarray], columns: int, gap: int = 0) -> np.ndarray:
    """RGB pictures in rows of `columns`, each at the top left of a cell that fits the largest."""
    height, width = (max(tile.shape[axis] for tile in tiles) + gap for axis in (0, 1))
    rows, columns = -(-len(tiles) // columns), min(columns, len(tiles))
    sheet = np.full((rows * height - gap, columns * width - gap, 3), 96, np.uint8)
    for index, tile in enumerate(tiles):
        top, left = index // columns * height, index % columns * width
        sheet[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    return sheet


def resized(image: np.ndarray, side: int) -> np.ndarray:
    """A square picture at another size. Enlarged pixels stay sharp, as the policy has no more."""
    how = cv2.INTER_AREA if side < len(image) else cv2.INTER_NEAREST_EXACT
    return cv2.resize(image, (side, side), interpolation=how)


def require_video(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write a video as {path}. End the name in {', '.join(SUFFIXES)}.")


def require_png(path: Path) -> None:
    if path.suffix.lower() != ".png":
        raise InputError(f"Cannot write a picture as {path}. End the name in .png.")


def write_png(picture: np.ndarray, path: Path, force: bool = False) -> None:
    """`picture` is uint8 RGB (H, W, 3)."""
    with atomic_output(path, force) as temporary:
        temporary.write_bytes(cv2.imencode(".png", picture[..., ::-1])[1].tobytes())
