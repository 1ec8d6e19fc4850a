"""Colours the foreground, each pixel from the camera that sees it most as the old one would."""

from collections.abc import Sequence

import cv2
import numpy as np

from pes_calibration.restore.redraw.optics import rings, square
from pes_calibration.restore.redraw.source import Sight, Source, tolerance

_THICKNESS_M = 0.08
_SEEN_MISFIT = 2
_MISFIT_PER_DEG = 1 / 8
"""A camera nearer the old line of sight shades alike, and wrong depth moves its colours less."""
_WELL_IN_FRONT = 0.2
"""Of the scenery, in disparity."""
_RING_COSTS = np.repeat(np.array([0, 0.01, 0.03], np.float32), 8)[:, None]
"""In disparity, for the neighbours at one, two and four steps."""
_NEVER = np.float32(1e6)


def paint(
    picture: np.ndarray,
    front: np.ndarray,
    hidden_scenery: np.ndarray,
    scenery: np.ndarray,
    views: Sequence[tuple[Source, Sight]],
) -> np.ndarray:
    """Paints the foreground on the picture, and returns where it did.

    `front` and `scenery` are disparities. `hidden_scenery` is where no camera sees the latter.
    """
    painted, seen, unseen = _from_cameras(picture, front, views)
    step = max(round(len(front) / 84), 1)
    # A handle hides a strip of its door, which would show what is far behind the door.
    raised = (seen & (front - scenery > _WELL_IN_FRONT)).view(np.uint8)
    enclosed = cv2.morphologyEx(raised, cv2.MORPH_CLOSE, square(4 * step + 1)).view(bool)
    index = np.flatnonzero(unseen | (enclosed & ~seen & hidden_scenery))
    painted.ravel()[_from_neighbours(picture, front, seen, index, step)] = True
    return painted


def _from_cameras(
    picture: np.ndarray, front: np.ndarray, views: Sequence[tuple[Source, Sight]]
) -> np.ndarray:
    """Three masks: what it painted, what a camera sees, and what none sees or sees through."""
    index = np.flatnonzero(front > 0)
    least, colors = np.full(len(index), _NEVER), np.empty(len(index), "V3")
    seen, empty = np.zeros((2, len(index)), bool)
    for source, sight in views:
        landing = source.from_old(front, index)
        margin, nearest = 2 * tolerance(landing.disparity), landing.read(sight.depth.nearest)
        solid = landing.inside & (nearest > landing.disparity - margin)
        if source is views[0][0]:
            empty = landing.inside & ~solid & (nearest > 0)
        ahead = landing.read(sight.depth.disparity) - landing.disparity
        # A face that no camera sees may take the colour of the object's own near side.
        solid &= ahead < margin + _THICKNESS_M * landing.disparity**2
        misfit = (ahead / margin) ** 2
        cost = misfit + _MISFIT_PER_DEG * source.aside_deg
        better = np.flatnonzero(solid & (cost < least))
        least[better] = cost.take(better)
        colors[better] = _pixels(source.colors(sight, landing, better))
        seen |= solid & (misfit < _SEEN_MISFIT)
    painted = (least < _NEVER) & ~empty
    _pixels(picture)[index[painted]] = colors[painted]
    masks = np.zeros((3, *front.shape), bool)
    for mask, values in zip(masks, (painted, seen & ~empty, ~(seen | empty)), strict=True):
        mask.ravel()[index] = values
    return masks


def _from_neighbours(
    picture: np.ndarray, front: np.ndarray, seen: np.ndarray, index: np.ndarray, step: int
) -> np.ndarray:
    """Each pixel of `index` copies the seen one nearby that is most like it in depth.

    One with no depth copies the farthest. It returns those that found any.
    """
    others = np.clip(index + rings(front.shape[1], (step, 2 * step, 4 * step)), 0, front.size - 1)
    offered = np.where(seen, front, _NEVER).take(others)
    best = (np.abs(offered - front.take(index)) + _RING_COSTS).argmin(axis=0), np.arange(len(index))
    found = offered[best] < _NEVER
    _pixels(picture)[index[found]] = _pixels(picture).take(others[best][found])
    return index[found]


def _pixels(image: np.ndarray) -> np.ndarray:
    """A flat view with one item for each RGB pixel, which NumPy indexes several times faster."""
    return image.reshape(-1).view("V3")
