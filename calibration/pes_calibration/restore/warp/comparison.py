"""The edges of an old and a new picture, at one scale, and which of them could be the same."""

import numpy as np
from scipy.spatial import KDTree

from pes_calibration.drift.edges import crowding
from pes_calibration.restore.location import Unsure
from pes_calibration.restore.snapshot import CameraSnapshot
from pes_calibration.restore.warp.outline import askew
from pes_calibration.restore.warp.sketch import Sketch, known_region
from pes_models.dataset.views import SIDE

_SIDE_PX = 192
_MOST_EDGES = 400
"""On the table, and as many off it."""
_LEAST_EDGES = 40
_CLEAR_CONTRAST = 0.25
_CANDIDATES = 24


class Comparison:
    """Lengths are in the plane z = 1, like a `pixel` and the old picture's shorter `side`.

    Attributes:
        before, after: The two pictures.
        old, new: A sample of N old edges, and all M new ones.
        weights: (N,) that add up to 1, and favour clear edges of a rare place or direction.
        unlikeness: (N, M) of their colours.
        work_area: (K, 2) points of the old picture.
        old_table, new_table: Where the table seems to be in each.
    """

    def __init__(self, old: CameraSnapshot, new: CameraSnapshot) -> None:
        width, height = known_region(old)[2:]
        scale = min(_SIDE_PX / min(width, height), 1.0)
        if old.known_through:
            scale = min(scale, old.known_through.size / max(width, height))
        focal_px = scale * old.lens.matrix[0, 0]
        self.pixel, self.side = 1 / focal_px, min(width, height) * scale / focal_px
        before, after = Sketch(old, focal_px), Sketch(new, focal_px)
        edges, self.new = before.outline(), after.outline()
        for when, outline in (("old", edges), ("new", self.new)):
            if len(outline) < _LEAST_EDGES:
                raise Unsure(f"its {when} picture has too few edges to go by")
        self.work_area = before.work_area()
        self.old_table, self.new_table = before.table(), after.table()
        edges = edges[np.random.default_rng(0).permutation(len(edges))]
        inside = self.old_table.beyond(edges.points) < 0
        self.old = edges[np.where(inside, inside.cumsum(), (~inside).cumsum()) <= _MOST_EDGES]
        crowd = crowding(self.old.points * SIDE / self.side, self.old.normals)
        weights = np.minimum(self.old.contrast / _CLEAR_CONTRAST, 1) / np.sqrt(crowd)
        self.weights = weights / weights.sum()
        self.unlikeness = self.old.unlikeness(self.new)
        self._tree = KDTree(self.new.points)
        self.before, self.after = before, after

    def matches(
        self, points: np.ndarray, normals: np.ndarray, window: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For old edges expected here, the best new ones (N,), and whether they match (N,).

        `window` (N,) is how far along its normal each may be found.
        """
        near = self._tree.query(points, _CANDIDATES)[1]
        offsets, found_normals = self.new.points[near] - points[:, None], self.new.normals[near]
        across = (offsets * found_normals).sum(axis=2) ** 2
        along = (offsets**2).sum(axis=2) - across
        reach = window[:, None] ** 2
        distance = across / reach + along / (reach + (2 * self.pixel) ** 2)
        looks = np.take_along_axis(self.unlikeness, near, axis=1)
        looks = looks + askew((found_normals * normals[:, None]).sum(axis=2))
        cost = np.where((distance < 1) & (looks < 1), distance + looks, np.inf)
        return near[np.arange(len(near)), cost.argmin(axis=1)], np.isfinite(cost.min(axis=1))
