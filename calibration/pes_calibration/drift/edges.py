"""The edges that stood still in training, and where they are in a new picture.

The arm, an object or a hand hides edges. Only a move of the camera makes them turn up, unchanged,
a little to one side, all over the picture. So that is the evidence, and not that pixels differ.
"""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

SIDE = 84
"""Pictures are judged at this size, in which all distances here are given."""

_MOST_EDGES = 160
_LEAST_CONTRAST = 24.0
_LEAST_STEADINESS = 0.7
_STEP_PX = 0.5
_REACH_PX = 12
_SHIFTED_PX = 1.0
_PROFILE_PX = np.array([-2.0, -1.0, 1.0, 2.0])
_OFFSETS_PX = np.arange(-_REACH_PX, _REACH_PX + _STEP_PX, _STEP_PX, dtype=np.float32)
_IN_PLACE = len(_OFFSETS_PX) // 2


@dataclass(frozen=True)
class EdgeReport:
    """The shares of the edges that are in place, found nearby, and missing with nothing in front.

    `spread` is how widely the shifted ones lie, as a share of how widely all do.
    """

    held: float
    shifted: float
    gone: float
    spread: float


def smoothed(image: np.ndarray) -> np.ndarray:
    """A uint8 RGB image as float32 (SIDE, SIDE, 3), without its aliasing and most of its noise."""
    sized = cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(sized.astype(np.float32), (3, 3), 0.7)


def colour_gap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The largest difference in any channel, of colours (3, ...)."""
    return np.abs(first - second).max(axis=0)


class Edges:
    """N points on the edges of a smoothed background, each with the colours across its edge."""

    def __init__(self, background: np.ndarray, steadiness: np.ndarray) -> None:
        self.points, normals = _edge_points(background, steadiness)
        weights = _crowding(normals) ** -0.5
        self._weights = weights / weights.sum()
        reach_px = _REACH_PX + _PROFILE_PX[-1]
        along = np.arange(-reach_px, reach_px + _STEP_PX, _STEP_PX)[:, None]
        self._lines = (self.points.T[:, None] + along * normals.T[:, None]).astype(np.float32)
        self._background = background

    def find(self, picture: np.ndarray, gain: np.ndarray) -> EdgeReport:
        """Look for each edge along its normal, in a smoothed picture lit by `gain` (3,)."""
        seen = self._read(picture)
        expected = np.minimum(self._profile * gain.astype(np.float32)[:, None, None], 255)
        tolerance = 0.2 * colour_gap(expected[0], expected[-1])[0] + 4
        cost = functools.reduce(np.maximum, map(colour_gap, seen, expected)) / tolerance
        # Of two matches, the nearer is the likelier.
        best = (cost + 0.05 * np.abs(_OFFSETS_PX)[:, None]).argmin(axis=0)
        found = cost[best, np.arange(len(best))] < 1
        shifted = found & (np.abs(_OFFSETS_PX[best]) >= _SHIFTED_PX)
        # Where an edge has gone far, the colour of one side now lies on both.
        sides = np.stack([seen[0][:, _IN_PLACE], seen[-1][:, _IN_PLACE]], axis=1)
        bare = np.minimum(*(colour_gap(sides, expected[end]).max(axis=0) for end in (0, -1)))
        return EdgeReport(
            held=float(self._weights @ (found & ~shifted)),
            shifted=float(self._weights @ shifted),
            gone=float(self._weights @ (~found & (bare < tolerance))),
            spread=_radius(self.points[shifted]) / max(_radius(self.points), 1.0),
        )

    @functools.cached_property
    def _profile(self) -> np.ndarray:
        """(places, 3, 1, N)"""
        return np.stack([colours[:, [_IN_PLACE]] for colours in self._read(self._background)])

    def _read(self, picture: np.ndarray) -> list[np.ndarray]:
        """For each place in the profile, its colour at every offset: (3, offsets, N)."""
        x, y = self._lines
        lines = cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        planes = np.ascontiguousarray(lines.transpose(2, 0, 1))
        starts = ((_PROFILE_PX - _PROFILE_PX[0]) / _STEP_PX).astype(int)
        return [planes[:, start : start + len(_OFFSETS_PX)] for start in starts]


def _radius(points: np.ndarray) -> float:
    return float(np.sqrt(points.var(axis=0).sum())) if len(points) else 0.0


def _crowding(normals: np.ndarray) -> np.ndarray:
    """How many edges run the way of each. None shows a shift along itself, so rare ones matter."""
    return (np.abs(normals @ normals.T) > np.cos(np.pi / 8)).sum(axis=1)


def _edge_points(background: np.ndarray, steadiness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points (N, 2) as (x, y) on the ridges of the gradient, and their unit normals (N, 2)."""
    grey = cv2.cvtColor(background, cv2.COLOR_RGB2GRAY)
    across, down = (cv2.Sobel(grey, cv2.CV_32F, *axis) for axis in ((1, 0), (0, 1)))
    slope = 2 * _LEAST_CONTRAST
    ridges = cv2.Canny(across.astype(np.int16), down.astype(np.int16), slope, slope, None, True)
    steady = cv2.erode(steadiness, np.ones((3, 3), np.uint8)) >= _LEAST_STEADINESS
    rows, columns = np.nonzero(ridges * steady)
    points = np.stack([columns, rows], axis=1)
    angles = np.arctan2(down[rows, columns], across[rows, columns])
    normals = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    ends = np.stack([points + side * _PROFILE_PX[-1] * normals for side in (-1, 1)]).round()
    inside = ((ends >= 0) & (ends < SIDE)).all(axis=(0, 2))
    x, y = np.moveaxis(np.clip(ends, 0, SIDE - 1).astype(int), -1, 0)
    usable = np.flatnonzero(
        inside & (colour_gap(*background[y, x].swapaxes(1, 2)) >= _LEAST_CONTRAST)
    )
    turn = np.random.default_rng(0).random(len(usable)) * _crowding(normals[usable])
    kept = usable[np.argsort(turn)[:_MOST_EDGES]]
    return points[kept], normals[kept]
