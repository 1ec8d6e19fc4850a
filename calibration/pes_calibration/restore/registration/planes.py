"""The few large planes of a view, such as a table, the floor or a wall."""

import numpy as np

from pes_calibration.restore.registration.rigid import dot, unit
from pes_calibration.restore.registration.surface import Surface

_MOST = 5
_MIN_SHARE = 0.02
_TRIES = 120
_JUDGES = 1500


def large_planes(surface: Surface, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The planes (P, 3), as `Surface.planes` writes them, and each cell's plane or else -1."""
    points, normals = surface.points.reshape(-1, 3), surface.normals.reshape(-1, 3)
    labels = np.full(len(points), -1)
    free = np.flatnonzero(points[:, 2] > 0)
    least = max(_MIN_SHARE * len(free), 30)

    def on(planes: np.ndarray, cells: np.ndarray, slack: float = 1) -> np.ndarray:
        depth = points[cells, 2]
        close = np.abs(planes @ points[cells].T - 1) < slack * surface.noise * depth + 0.002
        # Far away, noise leaves little of a cell's normal.
        return close & (-unit(planes) @ normals[cells].T > np.where(depth < 2, 0.85, 0.5))

    found: list[np.ndarray] = []
    while len(found) < _MOST and len(free) >= least:
        judges = rng.choice(free, _JUDGES)
        tries = surface.planes.reshape(-1, 3)[rng.choice(free, _TRIES)]
        plane = tries[on(tries, judges, 2).sum(1).argmax()]
        for slack in (3, 2, 2, 1, 1):
            held = points[judges[on(plane, judges, slack)]].astype(np.float64)
            plane = np.linalg.lstsq(held / held[:, 2:], 1 / held[:, 2], rcond=None)[0]
        members = on(plane, free, 1.5)
        if members.sum() < least or not dot(plane, plane):
            break
        labels[free[members]] = len(found)
        found.append(plane)
        free = free[~members]
    return np.reshape(found, (-1, 3)), labels
