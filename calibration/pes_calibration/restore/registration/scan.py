"""One RGB-D view, prepared for registration: its surface, large planes, edges and samples."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import KDTree

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.registration.edges import picture_edges, placed_edges
from pes_calibration.restore.registration.planes import large_planes
from pes_calibration.restore.registration.surface import Surface, fit_surface

_GRID_CELLS = 160 * 120
_CELLS_PER_PLANE = 700
"""A large plane says the same thing all over, so it is sampled as if it were this small."""
_DISPARITY_SCALE_M = 0.3
_WHITE = 240
_MIN_PATCHES, _MIN_EDGES = 100, 30


@dataclass(frozen=True, eq=False)
class Samples:
    """Points (N, 3) of surfaces or of edges, in an order in which any first few are a fair sample.

    Attributes:
        normals: (N, 3). A point that matches one of these lies in the plane with that normal.
        axes: (N, 3), which matching points share: a surface's normal or an edge's tangent.
        cells: (N,), the flat index of each in the grid.
    """

    points: np.ndarray
    normals: np.ndarray
    axes: np.ndarray
    cells: np.ndarray

    def __getitem__(self, which: slice | np.ndarray) -> "Samples":
        return Samples(self.points[which], self.normals[which], self.axes[which], self.cells[which])


@dataclass(frozen=True, eq=False)
class Scan:
    """A view through a pinhole lens, at a fixed scale whatever the camera's resolution.

    Attributes:
        picture: uint8 RGB at twice the grid's size, with the camera matrix `matrix`.
        colors: (cells, 3), each cell's RGB.
        planes: (P, 3), the large ones, and `plane_of` (cells,) says which a cell is on, or -1.
    """

    picture: np.ndarray
    matrix: np.ndarray
    surface: Surface
    colors: np.ndarray
    planes: np.ndarray
    plane_of: np.ndarray
    patches: Samples
    edges: Samples

    @property
    def is_usable(self) -> bool:
        return len(self.patches.cells) >= _MIN_PATCHES and len(self.edges.cells) >= _MIN_EDGES

    @cached_property
    def depth_m(self) -> float:
        """How far away the view's subject is."""
        return float(np.quantile(self.patches.points[:, 2], 0.3))

    def nearest_edges(self, points: np.ndarray, reach_rad: float) -> tuple[np.ndarray, np.ndarray]:
        """The index of the edge that looks closest to each point, and whether one is in reach."""
        distance, index = self._edge_tree.query(_as_seen(points), distance_upper_bound=reach_rad)
        found = np.isfinite(distance)
        return index * found, found

    @cached_property
    def _edge_tree(self) -> KDTree:
        return KDTree(_as_seen(self.edges.points))


def make_scan(color: np.ndarray, depth_mm: np.ndarray, lens: Intrinsics) -> Scan:
    rng = np.random.default_rng(0)
    if lens.distortion.any() or lens.model == "equidistant":
        color, depth_mm = _undistorted(color, depth_mm, lens)
    # Edges and shades should not depend on the exposure.
    color = cv2.convertScaleAbs(color, alpha=_WHITE / max(np.quantile(color[::8, ::8], 0.98), 60))
    scale = min((_GRID_CELLS / depth_mm.size) ** 0.5, 1)
    columns, rows = max(round(lens.width * scale), 1), max(round(lens.height * scale), 1)
    surface = fit_surface(depth_mm, _resized(lens, columns, rows), (columns, rows))
    picture = cv2.resize(color, (2 * columns, 2 * rows), interpolation=cv2.INTER_AREA)
    matrix = _resized(lens, 2 * columns, 2 * rows)
    colors = cv2.resize(color, (columns, rows), interpolation=cv2.INTER_AREA).reshape(-1, 3)
    planes, plane_of = large_planes(surface, rng)

    def shuffled(samples: Samples) -> Samples:
        labels = plane_of[samples.cells]
        crowd = np.where(labels < 0, 1, np.bincount(labels + 1)[labels + 1] / _CELLS_PER_PLANE)
        turn = rng.random(len(labels)) * np.maximum(crowd, 1)
        return samples[np.argsort(turn)[: np.count_nonzero(turn < 1)]]

    cells = np.flatnonzero(surface.points[..., 2])
    normals = surface.normals.reshape(-1, 3)[cells]
    patches = shuffled(Samples(surface.points.reshape(-1, 3)[cells], normals, normals, cells))
    edges = Samples(*placed_edges(*picture_edges(picture), matrix, surface))
    edges = edges[rng.permutation(len(edges.cells))]
    return Scan(
        picture, matrix, surface, colors.astype(np.float32), planes, plane_of, patches, edges
    )


def _as_seen(points: np.ndarray) -> np.ndarray:
    """Direction and disparity, in which a camera's errors are about even."""
    depth = np.maximum(points[..., 2:], 1e-3)
    return np.concatenate([points[..., :2] / depth, _DISPARITY_SCALE_M / depth], -1)


def _resized(lens: Intrinsics, width: int, height: int) -> np.ndarray:
    across, down = width / lens.width, height / lens.height
    scaling = [[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]]
    return np.array(scaling) @ lens.matrix


def _undistorted(
    color: np.ndarray, depth_mm: np.ndarray, lens: Intrinsics
) -> tuple[np.ndarray, np.ndarray]:
    model = cv2.fisheye if lens.model == "equidistant" else cv2
    u, v = model.initUndistortRectifyMap(
        lens.matrix, lens.distortion, np.eye(3), lens.matrix, (lens.width, lens.height), cv2.CV_32F
    )
    return (
        cv2.remap(color, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE),
        cv2.remap(depth_mm, u, v, cv2.INTER_NEAREST),
    )
