"""The depth, in the old view, of all that the live cameras see in front of the scenery."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from pes_calibration.restore.redraw.known_scenery import KnownScenery
from pes_calibration.restore.redraw.optics import Grid, Landing, square
from pes_calibration.restore.redraw.source import Sight, Source, tolerance
from pes_calibration.restore.redraw.support import Support

_STANDING_M = 0.09
"""What is lower than this may stand on the table."""
_SIDE_STEPS = np.linspace(0.1, 0.9, 7, dtype=np.float32)[:, None]
_SMALL_M, _WELL_HIDDEN_M = 0.15, 0.05
_LEVEL, _TRAIL = 0.006, 0.075
"""In disparity, between neighbours."""
_TOO_NEAR = 0.7
"""In tolerances."""


def foreground(
    grid: Grid,
    scenery: np.ndarray,
    support: Support | None,
    views: Sequence[tuple[Source, Sight]],
    known: Mapping[Source, KnownScenery],
) -> np.ndarray:
    """Its disparity, and 0 elsewhere. The first of the `views` leads, and the others fill in."""
    lead, lead_sight = views[0]
    result = np.zeros(grid.size, np.float32)
    for source, sight in views:
        index, points = _in_front(source, sight, known[source].others(sight), scenery)
        low = support.height_m(points) < _SMALL_M if support else np.ones(len(index), bool)
        if source is lead:
            points = points.compress(~(low & _trailing(sight, index)), axis=1)
        else:
            # A second, noisier copy of a small object would only fatten it. The arm gains by it.
            points = _upright(source, sight, index, points, low)
            by_m = np.float32(_WELL_HIDDEN_M) * low
            points = points.compress(_hidden(lead, lead_sight, points, by_m, outside=True), axis=1)
        if support:
            points = np.hstack([points, _sides(source, sight, points, support)])
        np.maximum(result, _splat(grid, points, source), out=result)
    # The median drops stray points, and evens out the noise that a z-buffer favours.
    return cv2.medianBlur(result, 3)


def _in_front(
    source: Source, sight: Sight, index: np.ndarray, scenery: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of the pixels at `index`, those in front, and their points (3, N) in the old frame."""
    link = source.to_old
    own, rays = sight.depth.disparity.take(index), link.rays.take(index, axis=1)
    # A point counts if it would be in front even if it had been measured too near.
    farthest = np.maximum(own - _TOO_NEAR * tolerance(own), 0)
    landing = Landing(link.end, rays + link.origin * farthest, farthest)
    front = np.flatnonzero(landing.inside & (landing.disparity > landing.read(scenery)))
    return index.take(front), rays.take(front, axis=1) / own.take(front) + link.origin


def _trailing(sight: Sight, index: np.ndarray) -> np.ndarray:
    """Which pixels are smeared far behind an edge. From another side, they would be a trail."""
    disparity = sight.depth.disparity
    return cv2.dilate(disparity, square(3)).take(index) - disparity.take(index) > _TRAIL


def _upright(
    source: Source, sight: Sight, index: np.ndarray, points: np.ndarray, small: np.ndarray
) -> np.ndarray:
    """With the edges of `small` things brought forward, which a far camera smears into a trail."""
    own, origin = sight.depth.disparity.take(index), source.to_old.origin
    nearer = np.maximum(own, (sight.depth.nearest.take(index) - _LEVEL) * small)
    return origin + (points - origin) * (own / nearer)


def _hidden(
    source: Source,
    sight: Sight,
    points: np.ndarray,
    by_m: np.ndarray | float,
    outside: bool = False,
) -> np.ndarray:
    """Whether the camera sees something in front of each point. `outside` is for those it can't."""
    own = source.from_old.rotation @ points + source.from_old.origin
    landing = Landing(source.grid, own, np.float32(1))
    hidden = landing.read(sight.depth.disparity) * (own[2] - by_m) > 1
    return np.where(landing.inside, hidden, outside)


def _sides(source: Source, sight: Sight, points: np.ndarray, support: Support) -> np.ndarray:
    """The faces that the camera cannot see: under each low point, if it is hidden all the way."""
    heights = support.height_m(points)
    low = np.flatnonzero((heights > 0) & (heights < _STANDING_M))
    tops, drops = points.take(low, axis=1), support.down[:, None] * heights[low]
    standing = _hidden(source, sight, tops + 0.85 * drops, 0.0)
    standing &= _hidden(source, sight, tops + 0.45 * drops, 0.0)
    tops, drops = (one.compress(standing, axis=1)[:, None] for one in (tops, drops))
    return (tops + _SIDE_STEPS * drops).reshape(3, -1)


def _splat(grid: Grid, points: np.ndarray, source: Source) -> np.ndarray:
    """Through a z-buffer, with the gaps between neighbouring points closed."""
    landing = Landing(grid, points, np.float32(1))
    nearest = np.zeros(grid.size, np.float32)
    np.maximum.at(nearest.ravel(), landing.index, landing.disparity * landing.inside)
    gap_px = max(round(len(nearest) / 84), 1)
    return cv2.morphologyEx(nearest, cv2.MORPH_CLOSE, square(2 * gap_px + 1))
