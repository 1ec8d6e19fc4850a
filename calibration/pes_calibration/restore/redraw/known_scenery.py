"""Tells the pixels of a live camera that still show the scenery of its own snapshot."""

import cv2
import numpy as np

from pes_calibration.restore.redraw.optics import Grid, Landing, grown, square
from pes_calibration.restore.redraw.plate import SHADING, Plate
from pes_calibration.restore.redraw.source import Sight, Source, tolerance

_NEAR = 3
"""In tolerances."""


class KnownScenery:
    """The range of disparity in which each of a camera's pixels shows nothing new.

    Those pixels need no carrying into the old view. That saves most of the work, and keeps the
    smeared edges of a rim or a leg from being drawn over the plate, which shows them better.
    """

    def __init__(self, source: Source, plate: Plate, old: Grid) -> None:
        depth, size = source.at_first.depth, source.grid.size
        own, table = depth.disparity.ravel(), plate.table(old)
        landing, outer = source.to_old(own), plate.outer(old)

        def moved(tolerances: float) -> Landing:
            return source.to_old(np.maximum(own + tolerances * tolerance(own), 0))

        farther, farthest, nearest = moved(-1), moved(-_NEAR), moved(_NEAR)
        fringe = farthest.disparity < farthest.read(cv2.dilate(outer, square(5)))
        fringe &= ~landing.read(plate.guessed | table) & _alike(source, plate, landing)
        front = farther.inside & (farther.disparity > farther.read(outer))
        # What is behind the scenery comes into view if that goes, which the table never does.
        behind = landing.inside & (nearest.disparity < nearest.read(plate.disparity))
        known = (fringe | ~(front | (behind & ~landing.read(table)))).reshape(size)
        # Beside a thing that may move, the range would take in that thing's own depth.
        things = (front & ~fringe).reshape(size).view(np.uint8)
        things = cv2.morphologyEx(things, cv2.MORPH_OPEN, square(3)).view(bool)
        known &= ~grown(things, source.grid.whole[0] // 40)
        margin = tolerance(depth.disparity) / 2
        self._low = known * (cv2.erode(depth.disparity, square(3)) - margin).clip(0)
        self._high = known * (depth.nearest + margin)

    def others(self, sight: Sight) -> np.ndarray:
        """The flat index of the pixels that have depth, and may show something else."""
        disparity = sight.depth.disparity
        return np.flatnonzero(
            (cv2.inRange(disparity, self._low, self._high) == 0) & (disparity > 0)
        )


def _alike(source: Source, plate: Plate, landing: Landing) -> np.ndarray:
    """Whether each pixel of the snapshot has a colour that the plate has around its `landing`."""
    color = source.at_first.color.reshape(-1, 3) * source.mean_gain
    darkest, brightest = (
        spread(plate.color, square(5)).reshape(-1, 3)[landing.index]
        for spread in (cv2.erode, cv2.dilate)
    )
    return np.all((color + SHADING > darkest) & (color - SHADING < brightest), axis=1)
