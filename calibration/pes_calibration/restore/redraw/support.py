"""Finds the surface that the work rests on, and what stands on it or hangs above it."""

from dataclasses import dataclass

import cv2
import numpy as np

from pes_calibration.restore.redraw.optics import Grid, grown, square

_ON_PLANE = 0.012
"""In disparity: about twice a RealSense's noise."""
_LEAST_SHARE, _WALL_SHARE = 0.025, 0.1
_LOOKING_DOWN_SHARE = 0.4
_UPWARD = 0.25
_BEYOND_EDGE_M = 0.6
_WALL_SPAN_M = 0.9
_FURNITURE_SPAN_M, _FURNITURE_HEIGHT_M = 0.3, 0.12


@dataclass(frozen=True, eq=False)
class Support:
    """A table, as one camera sees it.

    Attributes:
        plane: (3,), whose product with a ray is the disparity at which that ray meets the table.
        bare: The pixels that show it.
        outline: The pixels that would show it if nothing stood on it.
    """

    plane: np.ndarray
    bare: np.ndarray
    outline: np.ndarray

    @property
    def down(self) -> np.ndarray:
        return self.plane / np.linalg.norm(self.plane)

    def height_m(self, points: np.ndarray) -> np.ndarray:
        """Of points (3, N) above it."""
        return (1 - self.plane @ points) / np.linalg.norm(self.plane)


def find_support(grid: Grid, disparity: np.ndarray) -> Support | None:
    """The plane that faces up and fills most of the near middle of the view, if there is one."""
    flat = disparity.ravel()
    rows, columns = np.indices(grid.size) / np.reshape(grid.size, (2, 1, 1)) - 0.5
    weight = flat**2 * np.exp(-8 * (rows**2 + columns**2)).ravel()
    tries = ((True, _facing_up(grid, disparity), _LEAST_SHARE), (False, True, _LOOKING_DOWN_SHARE))
    for upright, facing, least in tries:
        plane = _best_plane(grid.rays, flat, weight * facing, upright)
        if plane is None:
            continue
        on = (flat > 0) & (np.abs(plane @ grid.rays - flat) < _ON_PLANE)
        bare = cv2.morphologyEx(on.reshape(grid.size).view(np.uint8), cv2.MORPH_OPEN, square(7))
        if bare.mean() >= least:
            outline = np.zeros(grid.size, np.uint8)
            cv2.fillConvexPoly(outline, cv2.convexHull(cv2.findNonZero(bare)), (1,))
            return Support(plane, on.reshape(grid.size) & (outline > 0), outline > 0)
    return None


def movable(grid: Grid, disparity: np.ndarray, support: Support) -> np.ndarray:
    """The pixels of the arm and the objects: all that is above the table but walls and bins."""
    flat = disparity.ravel()
    points = grid.rays / np.maximum(flat, 1e-3)
    above = (flat > 0) & (flat - support.plane @ grid.rays > 1.5 * _ON_PLANE)
    across = np.linalg.svd(support.plane[None])[2][1:] @ points
    table = across[:, support.bare.ravel()]
    low, high = np.percentile(table, (1, 99), axis=1)[..., None]
    above &= ((across > low - _BEYOND_EDGE_M) & (across < high + _BEYOND_EDGE_M)).all(axis=0)
    wall = _best_plane(grid.rays, flat, above.astype(float), upright=False)
    if wall is not None:
        on = above & (np.abs(wall @ grid.rays - flat) < _ON_PLANE)
        if on.mean() > _WALL_SHARE and _span_m(across[:, on]) > _WALL_SPAN_M:
            above &= flat - wall @ grid.rays > 1.5 * _ON_PLANE
    heights = support.height_m(points)
    tall = above & (heights > 1.5 * _FURNITURE_HEIGHT_M)
    lower = above.reshape(grid.size) & ~grown(tall.reshape(grid.size), 3)
    count, labels = cv2.connectedComponents(lower.view(np.uint8))
    for label in range(1, count):
        part = labels.ravel() == label
        wide = part.sum() > 50 and _span_m(across[:, part]) > _FURNITURE_SPAN_M
        if wide and np.percentile(heights[part], 90) < _FURNITURE_HEIGHT_M:
            above &= ~part
    mask = above.reshape(grid.size).view(np.uint8)
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, square(2)).view(bool)


def _facing_up(grid: Grid, disparity: np.ndarray) -> np.ndarray:
    """The pixels on smooth surfaces whose upper side faces the top of the picture."""
    down, across = np.gradient(cv2.GaussianBlur(disparity, (0, 0), 2))
    slopes = np.array([across.ravel(), down.ravel()]) * np.reshape(grid.focal_px, (2, 1))
    ahead = disparity.ravel() - (slopes * grid.rays[:2]).sum(axis=0)
    steepness = np.linalg.norm([*slopes, ahead], axis=0)
    # A step between two surfaces looks like a plane that passes very near the camera.
    return (slopes[1] > _UPWARD * steepness) & (steepness < 5 * disparity.ravel())


def _span_m(across: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(np.percentile(across, (3, 97), axis=1), axis=0)))


def _best_plane(
    rays: np.ndarray, disparity: np.ndarray, weight: np.ndarray, upright: bool
) -> np.ndarray | None:
    """By RANSAC. With `upright`, only planes whose upper side faces the top of the picture."""
    if np.count_nonzero(weight) < 100:
        return None
    rng = np.random.default_rng(0)
    sample = rng.choice(len(weight), 1500, p=weight.astype(float) / weight.sum(dtype=float))
    rays, disparity = rays[:, sample], disparity[sample]
    triples = rng.integers(len(sample), size=(800, 3))
    planes = (np.linalg.pinv(rays.T[triples]) @ disparity[triples][..., None])[..., 0]
    if upright:
        planes = planes[planes[:, 1] > _UPWARD * np.linalg.norm(planes, axis=1)]
    if not len(planes):
        return None
    plane = planes[(np.abs(planes @ rays - disparity) < _ON_PLANE / 2).sum(axis=1).argmax()]
    for _ in range(3):
        on = np.abs(plane @ rays - disparity) < _ON_PLANE
        plane = np.linalg.lstsq(rays.T[on], disparity[on], rcond=None)[0]
    return plane.astype(np.float32)
