"""A robust fit of one camera motion to where a view's edges are found.

The arm, a hand or a towel hides edges, or takes a few along. Only a move of the camera displaces
them all in one way. So two explanations compete: that the camera at most sways, and the best move.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from pes_calibration.drift.edges import REACH_PX, STEP_PX, Edges
from pes_models.dataset.views import SIDE

SWAY_PX = 1.25
"""How far the whole picture may slide without the camera having moved."""

Misfit = Callable[[int], np.ndarray]
"""For a reach in pixels, (offsets, N): how unlike each edge a picture is. Under 1 is a match."""

_SWAY_REACH_PX = 2
_PARALLAX_PX = 5
_PLAINLY_HELD = 0.85
_SEEDS = 4
_WINDOWS_PX = (3.0, 2.0, 1.5, 1.0)
_STIFFNESS = np.diag([1e-4, 1e-4, *[2e-3] * 6])


@dataclass(frozen=True)
class Motion:
    """Weighted shares of the edges, by where they are found.

    Attributes:
        held: Those in place, but for sway.
        gained: How many more the best move finds.
        displaced: Those that only it finds, or that are a little aside in any way, as with
            parallax. They count for less if they lie close together, as an object's do.
        shift_px: How far the best move takes the usual edge that it finds.
    """

    held: float
    gained: float = 0.0
    displaced: float = 0.0
    shift_px: float = 0.0


class MotionFit:
    """Fits the flow of a plane: 8 parameters, which cover any small turn of the camera."""

    def __init__(self, edges: Edges) -> None:
        self._edges = edges
        x, y = (2 * edges.points / (SIDE - 1) - 1).T
        one, zero = np.ones_like(x), np.zeros_like(x)
        self._flow = np.array(
            [
                [one, zero, x, y, zero, zero, x * x, x * y],
                [zero, one, zero, zero, x, y, x * y, y * y],
            ]
        )
        self._along = np.einsum("apn,na->pn", self._flow, edges.normals)
        self._sways = self._cells(_disc(SWAY_PX, 0.25) @ self._along[:2], _SWAY_REACH_PX)
        self._slides = _disc(REACH_PX, 1.5)

    def __call__(self, misfit_within: Misfit) -> Motion:
        points, held = self._edges.points, self.held(misfit_within)
        if self.share(held) > _PLAINLY_HELD:
            return Motion(self.share(held))
        misfit = misfit_within(REACH_PX)
        moves = self._refined(self._seeds(misfit), misfit)
        best, found = self._best(self._cells(moves @ self._along), misfit)
        shifts_px = np.linalg.norm(moves[best] @ self._flow, axis=0)
        too_far = round((REACH_PX - _PARALLAX_PX) / STEP_PX)
        aside = ((misfit[too_far:-too_far] < 1).any(axis=0) | found) & ~held
        return Motion(
            held=self.share(held),
            gained=self.share(found) - self.share(held),
            displaced=self.share(aside) * _radius(points[aside]) / max(_radius(points), 1.0),
            shift_px=float(np.median(shifts_px[found])) if found.any() else 0.0,
        )

    def held(self, misfit_within: Misfit) -> np.ndarray:
        """(N,) which edges are in place, but for sway."""
        return self._best(self._sways, misfit_within(_SWAY_REACH_PX))[1]

    def share(self, chosen: np.ndarray) -> float:
        return float(self._edges.weights @ chosen)

    def _best(self, cells: np.ndarray, misfit: np.ndarray) -> tuple[int, np.ndarray]:
        """Which of these explanations (K, N) fits best, and the edges (N,) that it finds."""
        best = int((_merit(misfit).take(cells) @ self._edges.weights).argmax())
        return best, misfit.take(cells[best]) < 1

    @functools.cached_property
    def _slide_cells(self) -> np.ndarray:
        return self._cells(self._slides @ self._along[:2])

    def _seeds(self, misfit: np.ndarray) -> np.ndarray:
        """(seeds, 8): no move, and the best slides that lie well apart."""
        near = cv2.dilate(_merit(misfit), np.ones((3, 1), np.uint8))
        votes = near.take(self._slide_cells) @ self._edges.weights
        seeds = np.zeros((_SEEDS + 1, len(_STIFFNESS)))
        for seed in seeds[1:]:
            seed[:2] = self._slides[votes.argmax()]
            votes[np.linalg.norm(self._slides - seed[:2], axis=1) < _WINDOWS_PX[0]] = -1
        return seeds

    def _refined(self, moves: np.ndarray, misfit: np.ndarray) -> np.ndarray:
        """Least squares on each edge's best match near the move, in ever narrower windows."""
        for window_px in _WINDOWS_PX:
            steps_px = np.arange(-window_px, window_px + STEP_PX, STEP_PX)
            expected_px = (moves @ self._along / STEP_PX).round() * STEP_PX
            nearby = misfit.take(self._cells(expected_px + steps_px[:, None, None]))
            best = (nearby + 0.05 * np.abs(steps_px)[:, None, None]).argmin(axis=0)
            pull = self._edges.weights * (nearby.min(axis=0) < 1)
            pull = pull / (1 + (2 * steps_px[best] / window_px) ** 2)
            weighted = self._along * pull[:, None]
            found_px = expected_px + steps_px[best]
            normal = weighted @ self._along.T + _STIFFNESS
            moves = np.linalg.solve(normal, weighted @ found_px[..., None])[..., 0]
        return moves

    def _cells(self, offsets_px: np.ndarray, reach_px: int = REACH_PX) -> np.ndarray:
        """Offsets (..., N) along the normals, as places in a flattened misfit."""
        rows = ((offsets_px.clip(-reach_px, reach_px) + reach_px) / STEP_PX).round().astype(np.intp)
        return rows * len(self._edges) + np.arange(len(self._edges))


def _merit(misfit: np.ndarray) -> np.ndarray:
    return np.maximum(1 - misfit**2, 0)


def _disc(radius_px: float, step_px: float) -> np.ndarray:
    """(K, 2) grid points, the nearest first, so that the smaller of two equal moves wins."""
    steps = np.arange(-(radius_px // step_px), radius_px // step_px + 1) * step_px
    grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    lengths = np.linalg.norm(grid, axis=1)
    return grid[lengths.argsort(kind="stable")[: (lengths <= radius_px).sum()]]


def _radius(points: np.ndarray) -> float:
    return float(np.sqrt(points.var(axis=0).sum())) if len(points) else 0.0
