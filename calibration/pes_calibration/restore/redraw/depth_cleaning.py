"""Turns a stereo camera's depth into a dense disparity image with sharp edges."""

from typing import NamedTuple

import cv2
import numpy as np

from pes_calibration.restore.redraw.optics import Grid, Size, rings, square

_UNIT = 4096
"""The work is done in uint16, which is several times faster, with this for a disparity of 1."""
_STEP = (0.022, 0.022)
"""The most that one surface changes in a pixel: a disparity, plus a share of its own."""
_EDGE = (0.02, 0.035)
"""Neighbours that differ by more than this, in the same terms, lie on different surfaces."""


class Depth(NamedTuple):
    """A cleaned depth image.

    Attributes:
        disparity: float32, and 0 in the holes that are too large to fill.
        nearest: The most that each pixel's disparity could be, since edges and holes leave doubt.
        measured_share: Of the pixels, before any were filled.
    """

    disparity: np.ndarray
    nearest: np.ndarray
    measured_share: float


def disparity_of(depth_mm: np.ndarray, size: Size) -> np.ndarray:
    """float32, and 0 where there is no measurement."""
    return _in_floats(_sampled(depth_mm, size))


def cleaned(depth_mm: np.ndarray, color: np.ndarray, grid: Grid) -> Depth:
    """With less noise, no pixels that fly between two surfaces, and the small holes filled.

    `depth_mm` is a whole image of any size, and `color` is the grid's own.
    """
    measured = _sampled(grid.cut(depth_mm), grid.size) * grid.has_ray
    reach = max(round(grid.whole[0] / 60), 1)
    filled, at_most = _filled(_grounded(measured), color, reach)
    smooth = cv2.medianBlur(filled, 3)
    nearest = cv2.dilate(cv2.max(smooth, at_most), square(3))
    share = cv2.countNonZero(measured) / measured.size
    return Depth(_in_floats(smooth), _in_floats(nearest), share)


def _sampled(depth_mm: np.ndarray, size: Size) -> np.ndarray:
    """As disparity. A mean would blur the edges."""
    depth = cv2.resize(depth_mm, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return cv2.divide(1000 * _UNIT, depth)


def _in_floats(disparity: np.ndarray) -> np.ndarray:
    return disparity * np.float32(1 / _UNIT)


def _limit(disparity: np.ndarray, terms: tuple[float, float]) -> np.ndarray:
    return disparity // round(1 / terms[1]) + round(terms[0] * _UNIT)


def _grounded(disparity: np.ndarray) -> np.ndarray:
    """Without the pixels that are unlike both of their neighbours in a row, or in a column."""
    down = cv2.absdiff(disparity[1:], disparity[:-1])
    across = cv2.absdiff(disparity[:, 1:], disparity[:, :-1])
    gap = np.zeros_like(disparity)
    gap[:, 1:-1] = cv2.min(across[:, 1:], across[:, :-1])
    gap[1:-1] = cv2.max(gap[1:-1], cv2.min(down[1:], down[:-1]))
    return disparity * (gap <= _limit(disparity, _STEP))


def _filled(disparity: np.ndarray, color: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """A hole at an edge takes the neighbour that is most like it in colour."""
    holes, window = disparity == 0, square(2 * reach + 1)
    near = cv2.dilate(disparity, window)
    # One less than a hole is the greatest number, so the least is never that of a hole.
    far = cv2.erode(disparity - 1, window) + 1
    span = near - far
    result = disparity + (far + span // 2) * holes
    doubtful = np.flatnonzero(holes & (span > _limit(near, _EDGE)))
    at_most = np.zeros_like(result)
    if doubtful.size:
        others = doubtful + rings(disparity.shape[1], (reach,))
        grey, offered = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY), disparity.take(others, mode="clip")
        key = np.abs(grey.take(others, mode="clip").astype(np.int32) - grey.take(doubtful))
        key += (offered == 0) * np.int32(256)
        # With the disparity in its low bits, the least key names the best neighbour.
        best = (key << 16 | offered).min(axis=0).astype(np.uint16)
        result.ravel()[doubtful] = np.maximum(best, far.take(doubtful))
        at_most.ravel()[doubtful] = near.take(doubtful)
    return result, at_most
