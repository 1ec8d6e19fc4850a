"""The plate: the old view's scenery, without the arm and the objects."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from pes_calibration.restore.redraw.depth_cleaning import cleaned
from pes_calibration.restore.redraw.optics import Grid, Size, grown, resized, square
from pes_calibration.restore.redraw.support import Support, find_support, movable

_FARTHEST, _UNKNOWN = 0.1, 1e4
_NOISE = 0.008
_SAME_COLOR = 14
"""In levels of 255, beyond the range of a pixel's neighbours."""
SHADING = 50
"""In the same terms: how much one surface may differ between two viewpoints."""
_OTHER_COLOR = 40
"""A distance in RGB."""


@dataclass(frozen=True, eq=False)
class Plate:
    """Its `color` and `disparity` are dense. Where `guessed`, the old camera did not see them.

    `work_m` is the depth of the nearer part of the old view, where the work is taken to be.
    """

    color: np.ndarray
    disparity: np.ndarray
    guessed: np.ndarray
    support: Support | None
    work_m: float

    def without(self, unwanted: np.ndarray, grid: Grid) -> "Plate":
        """With these pixels filled in from around them."""
        guessed = self.guessed | unwanted
        color = cv2.inpaint(self.color, guessed.view(np.uint8), 3, cv2.INPAINT_TELEA)
        disparity = _spread(self.disparity * ~unwanted)
        if support := self.support:
            table = (support.plane @ grid.rays).reshape(grid.size)
            on = support.bare | (support.outline & (unwanted | (self.disparity == 0)))
            disparity = np.where(on, np.maximum(table, _FARTHEST), disparity)
        return Plate(color, disparity, guessed, support, self.work_m)

    def at(self, size: Size) -> "Plate":
        disparity = cv2.resize(self.disparity, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        guessed = resized(self.guessed.astype(np.float32), size) > 0.3
        return Plate(resized(self.color, size), disparity, guessed, self.support, self.work_m)

    def outer(self, grid: Grid) -> np.ndarray:
        """The nearest that the scenery could be. Only the table's depth is free of noise."""
        near = cv2.dilate(self.disparity, _slack(self.disparity)) + np.float32(_NOISE)
        return np.where(self.table(grid), self.disparity, near)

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
    disparity = cleaned(depth_mm, color, grid).disparity
    support, nothing = find_support(grid, disparity), np.zeros(grid.size, bool)
    work_m = 1 / float(np.percentile(np.append(disparity[disparity > 0], _FARTHEST), 85))
    whole = Plate(color, disparity, nothing, support, work_m)
    if support is None:
        return whole.without(nothing, grid)
    # The margin takes an object's foot, which is too low to tell from the table, and its holes.
    unwanted = grown(movable(grid, disparity, support), max(round(grid.size[0] / 50), 1))
    return whole.without(unwanted, grid)


def whole_things(cores: np.ndarray, color: np.ndarray) -> np.ndarray:
    """The `cores` of things, with a margin, and with all nearby whose colour the surroundings lack.

    If the top of a can stayed in the plate, the policy would see a second can.
    """
    foreign = np.zeros_like(cores)
    count, labels = cv2.connectedComponents(grown(cores, 10).view(np.uint8))
    for label in range(1, count):
        near = labels == label
        surroundings = color[grown(near, 3) & ~near]
        if len(surroundings):
            foreign[near] = KDTree(surroundings).query(color[near])[0] > _OTHER_COLOR
    return grown(cores, 4) | grown(foreign, 2)


def _spread(disparity: np.ndarray) -> np.ndarray:
    """Each hole filled from the farther side, so that whatever is seen there comes in front."""
    window = square(9)
    while disparity.any() and not disparity.all():
        holes = disparity == 0
        far = cv2.erode(np.where(holes, _UNKNOWN, disparity), window)
        disparity = np.where(holes & (far < _UNKNOWN), far, disparity)
    return np.maximum(disparity, np.float32(_FARTHEST))
