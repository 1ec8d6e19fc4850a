"""Changes to a camera that are made on its pixels, for simulated and live cameras alike.

Each is defined on an image of 84x84. On any other frame it is scaled to the central square, so
that this square, once resized to 84 pixels, shows the same change.
"""

import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache

import cv2
import numpy as np

from pes_models.errors import InputError, require_choice

_SIDE = 84
_MASK_SIDE = 14
_ZOOM_SIDE = 60
_NOISE_SIGMA = 0.03
_LIGHT_GAMMA = 1.4
_LIGHT_RGB_GAIN = (1.0, 0.85, 0.65)
_LIGHT_LEFT_RIGHT_GAIN = (1.1, 0.5)


def shift_pixels(frame: np.ndarray, shifts: Sequence[str], seed: int = 0) -> np.ndarray:
    """A uint8 RGB frame (H, W, 3) after the named shifts, in order. `frame` is left as it is.

    The noise follows from the frame's content and `seed`, so it repeats only when both do.
    """
    if shifts and (frame.dtype != np.uint8 or frame.shape[2:] != (3,) or not frame.size):
        raise InputError(
            f"A frame of {frame.dtype} {frame.shape} cannot take '{shifts[0]}'. "
            "Give uint8 RGB (height, width, 3)."
        )
    for name in shifts:
        frame = _SHIFTS[require_choice("pixel shift", name, _SHIFTS)](frame, seed)
    return frame


def _mask(frame: np.ndarray, seed: int) -> np.ndarray:
    top, left, side = _square(*frame.shape[:2])
    reach = round(side * _MASK_SIDE / _SIDE)
    masked = frame.copy()
    masked[: top + reach, : left + reach] = 0
    return masked


def _zoom(frame: np.ndarray, seed: int) -> np.ndarray:
    height, width = frame.shape[:2]
    top, left = (round(size * (1 - _ZOOM_SIDE / _SIDE) / 2) for size in (height, width))
    centre = frame[top : height - top, left : width - left]
    return cv2.resize(centre, (width, height), interpolation=cv2.INTER_LINEAR)


def _blur(frame: np.ndarray, seed: int) -> np.ndarray:
    sigma = min(frame.shape[:2]) / _SIDE
    taps = 2 * max(round((3 * sigma - 1) / 2), 1) + 1
    return cv2.GaussianBlur(frame, (taps, taps), sigma)


def _noise(frame: np.ndarray, seed: int) -> np.ndarray:
    height, width = frame.shape[:2]
    rng = np.random.default_rng([zlib.crc32(np.ascontiguousarray(frame).data), seed])
    # Finer grain would be averaged away when the frame is resized.
    grain = max(min(height, width) / _SIDE, 1.0)
    noise = rng.standard_normal((round(height / grain), round(width / grain), 3), np.float32)
    levels = np.rint(255 * _NOISE_SIGMA * noise).astype(np.int16)
    spread = cv2.resize(levels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return cv2.add(frame, spread, dtype=cv2.CV_8U)


def _fisheye(frame: np.ndarray, seed: int) -> np.ndarray:
    columns, rows = _fisheye_sources(*frame.shape[:2])
    return cv2.remap(frame, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _lighting(frame: np.ndarray, seed: int) -> np.ndarray:
    """A dim, warm lamp on the left."""
    curve, gain = _lamp(*frame.shape[:2])
    return cv2.multiply(cv2.LUT(frame, curve), gain, dtype=cv2.CV_8U)


def _square(height: int, width: int) -> tuple[int, int, int]:
    """The top, left and side of the central square."""
    side = min(height, width)
    return (height - side) // 2, (width - side) // 2, side


@lru_cache(maxsize=8)
def _fisheye_sources(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The column (H, W) and the row (H, W) that each pixel is read from."""
    top, left, side = _square(height, width)
    half = max(side - 1, 1) / 2
    centre = np.array([top + half, left + half])[:, None, None]
    grid = (np.indices((height, width)) - centre) / half
    squared = (grid**2).sum(axis=0)
    bent = np.where(squared <= 1, np.clip(grid * (1 + 0.5 * squared), -1, 1), grid)
    rows, columns = (centre + half * bent).astype(np.float32)
    return columns, rows


@lru_cache(maxsize=8)
def _lamp(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The tone curve (256,), and the gain (H, W, 3) that follows it."""
    _, left, side = _square(height, width)
    across = np.interp(np.arange(width), (left, left + side - 1), _LIGHT_LEFT_RIGHT_GAIN)
    gain = np.tile(np.outer(across, _LIGHT_RGB_GAIN), (height, 1, 1))
    curve = 255 * np.linspace(0, 1, 256) ** _LIGHT_GAMMA
    return curve.astype(np.float32), gain.astype(np.float32)


_SHIFTS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "mask": _mask,
    "zoom": _zoom,
    "blur": _blur,
    "noise": _noise,
    "fisheye": _fisheye,
    "lighting": _lighting,
}
PIXEL_SHIFTS = tuple(_SHIFTS)
