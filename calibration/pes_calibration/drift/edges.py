"""The edges that stood still in training, and where each could be in a new picture."""

import functools

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from pes_models.dataset.views import SIDE

STEP_PX = 0.5
REACH_PX = 24
"""How far an edge is sought along its normal. All distances are in a picture of `SIDE` pixels."""

_MOST_EDGES = 240
_LEAST_CONTRAST = 16.0
_LEAST_STEADINESS = 0.7
_NEIGHBOURHOOD_PX = 12
_PROFILE_PX = np.array([-2.0, -1.0, 1.0, 2.0])
_SHADE = 1.25


def smoothed(image: np.ndarray) -> np.ndarray:
    """A uint8 RGB image as float32 (SIDE, SIDE, 3), without its aliasing and most of its noise."""
    sized = cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(sized.astype(np.float32), (3, 3), 0.7)


def colour_gap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The largest difference in any channel, of colours (3, ...)."""
    return np.abs(first - second).max(axis=0)


def offsets_within(reach_px: int) -> slice:
    """The offsets along a normal that remain if `REACH_PX` is cut to `reach_px`."""
    spare = round((REACH_PX - reach_px) / STEP_PX)
    return slice(spare, -spare or None)


class Edges:
    """N points on the edges of a smoothed background, each with the colours across its edge.

    Attributes:
        points, normals: (N, 2) as (x, y).
        weights: (N,) that add up to 1, and favour edges of a rare place or direction.
    """

    def __init__(self, background: np.ndarray, steadiness: np.ndarray) -> None:
        self.points, self.normals = _edge_points(background, steadiness)
        weights = crowding(self.points, self.normals) ** -0.5
        self.weights = (weights / weights.sum()).astype(np.float32)
        self._lines = self.lines(REACH_PX + _PROFILE_PX[-1])
        self._background = background

    def __len__(self) -> int:
        return len(self.points)

    def lines(self, reach_px: float) -> np.ndarray:
        """(2, offsets, N): x and y along each normal, from -reach to +reach."""
        along = np.arange(-reach_px, reach_px + STEP_PX, STEP_PX)[:, None]
        return (self.points.T[:, None] + along * self.normals.T[:, None]).astype(np.float32)

    def misfit(self, picture: np.ndarray, gain: np.ndarray, reach_px: int) -> np.ndarray:
        """(offsets, N): how unlike each edge a smoothed picture is, from -reach to +reach.

        Under 1 is a match. The picture is lit by `gain` (3,), and each edge may be in some shade.
        """
        seen = self._read(picture, reach_px)
        expected = np.minimum(self._profile * gain.astype(np.float32)[:, None, None], 255)
        level = functools.reduce(np.add, seen).sum(axis=0)
        shade = (level / (expected.sum(axis=(0, 1)) + 1e-3)).clip(1 / _SHADE, _SHADE)
        tolerance = 0.2 * colour_gap(expected[0], expected[-1])[0] + 3
        gaps = (colour_gap(one, shade * other) for one, other in zip(seen, expected, strict=True))
        return functools.reduce(np.maximum, gaps) / tolerance

    @functools.cached_property
    def _profile(self) -> np.ndarray:
        """(places, 3, 1, N)"""
        return np.stack(self._read(self._background, 0))

    def _read(self, picture: np.ndarray, reach_px: int) -> list[np.ndarray]:
        """For each place in the profile, its colour at every offset: (3, offsets, N)."""
        x, y = self._lines[:, offsets_within(reach_px)]
        lines = cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        planes = np.ascontiguousarray(lines.transpose(2, 0, 1))
        starts = ((_PROFILE_PX - _PROFILE_PX[0]) / STEP_PX).astype(int)
        return [planes[:, start : start + len(x) - starts[-1]] for start in starts]


def crowding(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """How many edges run the way of each, times how many lie near it.

    No edge shows a shift along itself, and a heap of objects must not outvote the room.
    """
    alike = np.abs(normals @ normals.T) > np.cos(np.pi / 8)
    near = cdist(points, points) < _NEIGHBOURHOOD_PX
    return alike.sum(axis=1) * near.sum(axis=1)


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
    usable = inside & (colour_gap(*background[y, x].swapaxes(1, 2)) >= _LEAST_CONTRAST)
    points, normals = points[usable], normals[usable]
    turn = np.random.default_rng(0).random(len(points)) * crowding(points, normals)
    kept = np.argsort(turn)[:_MOST_EDGES]
    return points[kept], normals[kept]
