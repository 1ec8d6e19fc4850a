"""Narrows many rough guesses at a pose down to a few exact and different ones."""

from collections.abc import Sequence

import numpy as np

from pes_calibration.restore.registration.evidence import weigh
from pes_calibration.restore.registration.icp import refine
from pes_calibration.restore.registration.keypoints import keypoint_poses
from pes_calibration.restore.registration.rigid import apart
from pes_calibration.restore.registration.scan import Scan
from pes_calibration.restore.registration.votes import voted_poses

SAMPLES = 2000
_ROUNDS = (
    # Samples of each kind, each step's slack as a share of the distance, and the poses kept.
    (120, (0.03, 0.02, 0.015), 40),
    (300, (0.02, 0.015, 0.01, 0.007, 0.005), 14),
    (700, (0.01, 0.007, 0.005, 0.003, 0.002, 0.001), 8),
    (SAMPLES, (0.002, 0.001, 0, 0), 8),
)
SAME_POSE = (0.015, 1.5)
"""Metres and degrees."""


def candidates(old: Scan, new: Scan, hints: Sequence[np.ndarray] = ()) -> np.ndarray:
    """The poses `old_from_new` (H, 4, 4) that fit best, the best first."""
    given = np.reshape([np.eye(4), *hints], (-1, 4, 4))
    poses = np.concatenate([given, keypoint_poses(old, new), voted_poses(old, new)])
    depth_m = (old.depth_m + new.depth_m) / 2
    for count, shares, kept in _ROUNDS:
        slacks_m = [share * depth_m for share in shares]
        poses = refine(old, new, poses, count, slacks_m)
        evidence = weigh(old, new, poses, count, slacks_m[-1] / 2)
        # Where much has moved, the true pose has many conflicts, and only its support keeps it in.
        ranks = [np.argsort(-merit) for merit in (evidence.scores(), evidence.support())]
        poses = _different(poses[np.column_stack(ranks).ravel()], slacks_m[-1])[:kept]
    return poses


def _different(poses: np.ndarray, slack_m: float) -> np.ndarray:
    """Without those that repeat an earlier one."""
    distance_m, angle_deg = apart(poses[:, None], poses)
    same = (distance_m < SAME_POSE[0] + slack_m) & (angle_deg < SAME_POSE[1] + 60 * slack_m)
    return poses[~np.tril(same, -1).any(1)]
