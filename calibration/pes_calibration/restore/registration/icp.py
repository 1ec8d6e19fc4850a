"""Robust point-to-plane ICP on surfaces and edges, both ways, for many poses at once."""

from collections.abc import Iterable

import numpy as np

from pes_calibration.restore.registration.matches import match
from pes_calibration.restore.registration.rigid import from_step
from pes_calibration.restore.registration.scan import Scan

_OUTLIER_SIGMAS = 3.0
_STRIDE = 1.4
_DAMPING = 1e-5
_SAMPLES_PER_ERROR = 30
"""Neighbouring samples err together, so that about this many count as one."""


def refine(
    old: Scan, new: Scan, poses: np.ndarray, count: int, slacks_m: Iterable[float]
) -> np.ndarray:
    """Better `old_from_new` (H, 4, 4), from `count` samples of each kind, a step for each slack."""
    for slack_m in slacks_m:
        curvature, slope = _normal_equations(old, new, poses, count, slack_m)
        # What the scene leaves free stays where it was.
        damping = _DAMPING * np.trace(curvature, axis1=1, axis2=2) / 6 + 1
        steps = np.linalg.solve(curvature + damping[:, None, None] * np.eye(6), -slope[..., None])
        # Matches that follow the pose hold each step back, so a rough step is lengthened.
        poses = from_step(steps[..., 0] * (_STRIDE if slack_m else 1)) @ poses
    return poses


def covariance(old: Scan, new: Scan, pose: np.ndarray, count: int) -> np.ndarray:
    """(6, 6), of a small motion in the old frame. It is huge where the scene leaves it free."""
    curvature = _normal_equations(old, new, pose[None], count, 0)[0][0]
    return np.linalg.inv(curvature / _SAMPLES_PER_ERROR + np.eye(6))


def _normal_equations(
    old: Scan, new: Scan, poses: np.ndarray, count: int, slack_m: float
) -> tuple[np.ndarray, np.ndarray]:
    curvature, slope = np.zeros((len(poses), 6, 6)), np.zeros((len(poses), 6))
    inverses = np.linalg.inv(poses)
    for kind in ("patches", "edges"):
        for source, target, there in ((new, old, poses), (old, new, inverses)):
            found = match(source, target, kind, count, there, slack_m)
            points, normals = found.points, found.normals
            if target is new:
                points = getattr(old, kind).points[:count]
                normals = -normals @ there[:, :3, :3].astype(np.float32)
            variances = found.variances + slack_m**2
            misfit = found.residuals_m**2 / (variances * _OUTLIER_SIGMAS**2)
            weights = found.paired * np.maximum(1 - misfit, 0) ** 2 / variances
            jacobian = np.concatenate([np.cross(points, normals), normals], -1)
            weighted = (jacobian * weights[..., None]).swapaxes(1, 2)
            curvature += weighted @ jacobian
            slope += (weighted @ found.residuals_m[..., None])[..., 0]
    return curvature, slope
