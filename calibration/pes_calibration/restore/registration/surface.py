"""A depth image as a coarse grid of small planes, with its noise measured.

It works in disparity, here 1 / depth: a plane is linear in it, and stereo noise is even.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from pes_calibration.restore.registration.rigid import dot, unit

_MIN_NOISE = 0.003
"""Real sensors also bend whole surfaces, which no comparison of neighbours shows."""
_STEEPEST = 0.04
"""The share by which a surface's disparity may change from one cell to the next."""
_WINDOW = range(-2, 3)
_MIN_NEIGHBOURS = 9


@dataclass(frozen=True, eq=False)
class Surface:
    """The grid. A cell without depth holds zeros.

    Attributes:
        matrix: The grid's pinhole camera matrix (3, 3).
        planes: (rows, columns, 3). A cell's plane holds the points p with `plane @ p == 1`.
        points: (rows, columns, 3) in the optical frame, in metres.
        normals: (rows, columns, 3), facing the camera.
        nearest: (rows, columns), the greatest disparity in and around each cell.
        noise: The standard deviation of a cell's measured disparity.
    """

    matrix: np.ndarray
    planes: np.ndarray
    points: np.ndarray
    normals: np.ndarray
    nearest: np.ndarray
    noise: float

    def cells(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The flat index of the cell that each point (..., 3) falls in, and whether it does."""
        rows, columns = self.nearest.shape
        (fx, _, cx), (_, fy, cy) = self.matrix[:2].tolist()
        depth = np.maximum(points[..., 2], 1e-3)
        u, v = points[..., 0] / depth * fx + (cx + 0.5), points[..., 1] / depth * fy + (cy + 0.5)
        inside = (u >= 0) & (u < columns) & (v >= 0) & (v < rows) & (depth > 1e-3)
        return (v.astype(np.int32) * columns + u.astype(np.int32)) * inside, inside

    def depth_error_m(self, depth_m: np.ndarray) -> np.ndarray:
        """The standard deviation of a point's depth. Fitting its plane has halved the noise."""
        return 0.5 * self.noise * depth_m**2


def rays_through(matrix: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The points (..., 3) at depth 1 that those pixels of a pinhole camera see."""
    x, y = (u - matrix[0, 2]) / matrix[0, 0], (v - matrix[1, 2]) / matrix[1, 1]
    return np.stack([x, y, np.ones_like(x)], -1).astype(np.float32)


def fit_surface(depth_mm: np.ndarray, matrix: np.ndarray, size: tuple[int, int]) -> Surface:
    """On a grid of (columns, rows), whose camera matrix is `matrix`."""
    measured = (depth_mm > 0).astype(np.float32)
    share, total = (
        cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        for image in (measured, measured * 1000 / np.maximum(depth_mm, 1).astype(np.float32))
    )
    disparity = np.where(share > 0.3, total / np.maximum(share, 0.3), 0).astype(np.float32)
    noise = _noise(disparity)
    level, across, down = _local_planes(_without_smear(disparity, noise), noise)
    rays = rays_through(matrix, *np.meshgrid(np.arange(size[0]), np.arange(size[1])))
    planes = np.stack([across * matrix[0, 0], down * matrix[1, 1], 0 * level], -1)
    planes[..., 2] = level - dot(planes, rays)
    depth = np.divide(1, level, out=np.zeros_like(level), where=level > 0)
    nearest = cv2.dilate(disparity, np.ones((3, 3), np.uint8))
    return Surface(matrix, planes, rays * depth[..., None], -unit(planes), nearest, noise)


def _noise(disparity: np.ndarray) -> float:
    left, middle, right = disparity[:, :-4], disparity[:, 2:-2], disparity[:, 4:]
    bends = np.abs(left + right - 2 * middle)[left * middle * right > 0]
    return max(1.48 * float(np.median(bends)) / 6**0.5, _MIN_NOISE) if bends.size else _MIN_NOISE


def _without_smear(disparity: np.ndarray, noise: float) -> np.ndarray:
    """Drops the cells that hang between a near surface and a far one."""
    known = np.pad(np.where(disparity > 0, disparity, np.nan), 1, constant_values=np.nan)
    around = np.stack([known[1:-1, :-2], known[1:-1, 2:], known[:-2, 1:-1], known[2:, 1:-1]])
    jump = np.fmax.reduce(np.abs(around - disparity))
    return np.where(jump < _STEEPEST * disparity + 4 * noise, disparity, 0)


def _local_planes(disparity: np.ndarray, noise: float) -> np.ndarray:
    """Each cell's disparity and its two slopes (3, rows, columns), from its own surface alone."""
    rows, columns = disparity.shape
    offsets = np.array([(1, u, v) for v in _WINDOW for u in _WINDOW], np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(disparity, 2), (5, 5))
    around, own = windows.reshape(-1, len(offsets)), disparity.reshape(-1, 1)
    reach = _STEEPEST * own * np.hypot(offsets[:, 1], offsets[:, 2]) + 4 * noise
    joined = ((np.abs(around - own) < reach) & (around > 0)).astype(np.float32)
    good = (own[:, 0] > 0) & (joined.sum(1) >= _MIN_NEIGHBOURS)
    squares = joined[good] @ (offsets[:, :, None] * offsets[:, None]).reshape(-1, 9)
    fitted = np.zeros((rows * columns, 3), np.float32)
    sums = (joined * around)[good] @ offsets
    fitted[good] = np.linalg.solve(squares.reshape(-1, 3, 3), sums[..., None])[..., 0]
    return fitted.T.reshape(3, rows, columns)
