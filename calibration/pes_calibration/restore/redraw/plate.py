"""The plate: the old view's scenery, without the arm and the objects."""

from dataclasses import dataclass

import cv2
import numpy as np

from pes_calibration.restore.redraw.depth_cleaning import cleaned, disparity_of
from pes_calibration.restore.redraw.optics import Grid, Size, grown, resized, square
from pes_calibration.restore.redraw.support import Support, find_support, movable

_FARTHEST, _UNKNOWN = 0.1, 1e4
_NOISE = 0.008
_SAME_COLOR = 14
"""In levels of 255, beyond the range of a pixel's neighbours."""


@dataclass(frozen=True, eq=False)
class Plate:
    """Its `color` and `disparity` are dense. Where `guessed`, the old camera did not see them."""

    color: np.ndarray
    disparity: np.ndarray
    guessed: np.ndarray
    support: Support | None

    def without(self, unwanted: np.ndarray, grid: Grid) -> "Plate":
        """With these pixels filled in from around them."""
        guessed = self.guessed | unwanted
        color = cv2.inpaint(self.color, guessed.view(np.uint8), 3, cv2.INPAINT_TELEA)
        disparity = _spread(self.disparity * ~unwanted)
        if support := self.support:
            table = (support.plane @ grid.rays).reshape(grid.size)
            on = support.bare | (support.outline & (unwanted | (self.disparity == 0)))
            disparity = np.where(on, np.maximum(table, _FARTHEST), disparity)
        return Plate(color, disparity, guessed, support)

    def at(self, size: Size) -> "Plate":
        disparity = cv2.resize(self.disparity, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        guessed = resized(self.guessed.astype(np.float32), size) > 0.3
        return Plate(resized(self.color, size), disparity, guessed, self.support)

    def outer(self, grid: Grid) -> np.ndarray:
        """The nearest that the scenery could be. Only the table's depth is free of noise."""
        near = cv2.dilate(self.disparity, _slack(self.disparity)) + np.float32(_NOISE)
        return np.where(self._level(grid), self.disparity, near)

    def table(self, grid: Grid) -> np.ndarray:
        """The pixels that are well inside the table."""
        return ~grown(~self._level(grid), len(_slack(self.disparity)))

    def _level(self, grid: Grid) -> np.ndarray:
        if self.support is None:
            return np.zeros(grid.size, bool)
        level = (self.support.plane @ grid.rays).reshape(grid.size)
        return np.abs(self.disparity - level) < 2 * _NOISE


class ColorRange:
    """The colours that each pixel has in any of some pictures, allowing for misalignment."""

    def __init__(self, *pictures: np.ndarray, levels: int = _SAME_COLOR) -> None:
        window, margin = _slack(pictures[0]), np.full_like(pictures[0], levels)
        self._darkest = cv2.subtract(cv2.erode(np.min(pictures, axis=0), window), margin)
        self._brightest = cv2.add(cv2.dilate(np.max(pictures, axis=0), window), margin)

    def excludes(self, color: np.ndarray) -> np.ndarray:
        return cv2.inRange(color, self._darkest, self._brightest) == 0


def _slack(image: np.ndarray) -> np.ndarray:
    return square(2 * max(round(len(image) / 120), 1) + 1)


def empty_scene(color: np.ndarray, depth_mm: np.ndarray, grid: Grid) -> Plate:
    """A frame without what stands on its table. If it shows no table, all of it is scenery."""
    color = resized(color, grid.size)
    disparity, _ = cleaned(disparity_of(depth_mm, grid.size) * grid.has_ray, color)
    support, nothing = find_support(grid, disparity), np.zeros(grid.size, bool)
    whole = Plate(color, disparity, nothing, support)
    if support is None:
        return whole.without(nothing, grid)
    # The margin takes an object's foot, which is too low to tell from the table, and its holes.
    unwanted = grown(movable(grid, disparity, support), max(round(grid.size[0] / 50), 1))
    return whole.without(unwanted, grid)


def _spread(disparity: np.ndarray) -> np.ndarray:
    """Each hole filled from the farther side, so that whatever is seen there comes in front."""
    window = square(9)
    while disparity.any() and not disparity.all():
        holes = disparity == 0
        far = cv2.erode(np.where(holes, _UNKNOWN, disparity), window)
        disparity = np.where(holes & (far < _UNKNOWN), far, disparity)
    return np.maximum(disparity, np.float32(_FARTHEST))
