"""Narrows many rough guesses at a pose down to a few exact and different ones."""

from collections.abc import Sequence

import numpy as np

from pes_calibration.restore.registration.evidence import unexplained, weigh
from pes_calibration.restore.registration.icp import refine
from pes_calibration.restore.registration.keypoints import keypoint_poses
from pes_calibration.restore.registration.rigid import from_step, transform, within
from pes_calibration.restore.registration.scan import Scan
from pes_calibration.restore.registration.votes import voted_poses

SAMPLES = 2000
_ROUNDS = (
    # Samples of each kind, each step's slack as a share of the distance, and the poses kept.
    (120, (0.03, 0.02, 0.015), 40),
    (300, (0.02, 0.015, 0.01, 0.007, 0.005), 14),
    (700, (0.01, 0.007, 0.005, 0.003, 0.002, 0.001), 7),
)
_NUDGE_ROUND = (600, (0.008, 0.006, 0.004, 0.003, 0.002, 0.001), 2)
_NUDGE_RAD = 0.025
_SECOND_LOOK = (0.04, 0.03, 0.02, 0.02, 0.015, 0.01, 0.01, 0.007, 0.005, 0.003, 0.002)
_LAST_ROUND = (SAMPLES, (0.002, 0.001, 0, 0), 10)
_SAME_POSE = (0.015, 1.5)
"""Metres and degrees."""


def candidates(old: Scan, new: Scan, hints: Sequence[np.ndarray] = ()) -> np.ndarray:
    """The poses `old_from_new` (H, 4, 4) that fit best, the best first."""
    given = np.reshape([np.eye(4), *hints], (-1, 4, 4))
    poses = np.concatenate([given, keypoint_poses(old, new), voted_poses(old, new)])
    for plan in _ROUNDS:
        poses = _narrowed(old, new, poses, *plan)
    poses = np.concatenate([_narrowed(old, new, _nudged(old, poses[0]), *_NUDGE_ROUND), poses])
    # The best pose may follow something large that has moved. The true one then fits what is left.
    rest = unexplained(old, new, poses[0], SAMPLES)
    if all(scan.is_usable for scan in rest):
        second = refine(*rest, poses[:3], 500, _slacks_m(old, new, _SECOND_LOOK))
        poses = np.concatenate([poses, second])
    return _narrowed(old, new, poses, *_LAST_ROUND)


def _narrowed(
    old: Scan, new: Scan, poses: np.ndarray, count: int, shares: Sequence[float], kept: int
) -> np.ndarray:
    slacks_m = _slacks_m(old, new, shares)
    poses = refine(old, new, poses, count, slacks_m)
    evidence = weigh(old, new, poses, count, slacks_m[-1] / 2)
    # Where much has moved, the true pose has many conflicts, and only its support keeps it in.
    ranks = [np.argsort(-merit) for merit in (evidence.scores(), evidence.support())]
    return _different(poses[np.column_stack(ranks).ravel()], slacks_m[-1])[:kept]


def _nudged(old: Scan, pose: np.ndarray) -> np.ndarray:
    """The pose, and twelve around it. Among close parallel edges, ICP can settle one edge off."""
    steps = _NUDGE_RAD * np.vstack([np.zeros(6), np.eye(6), -np.eye(6)])
    steps[:, 3:] *= old.depth_m / 2
    subject = transform(np.eye(3), np.array([0, 0, old.depth_m]))
    return subject @ from_step(steps) @ np.linalg.inv(subject) @ pose


def _slacks_m(old: Scan, new: Scan, shares: Sequence[float]) -> list[float]:
    return [share * (old.depth_m + new.depth_m) / 2 for share in shares]


def _different(poses: np.ndarray, slack_m: float) -> np.ndarray:
    """Without those that repeat an earlier one."""
    # At a metre, a slack of a centimetre is a turn of 0.6 degrees.
    same = within(poses[:, None], poses, (_SAME_POSE[0] + slack_m, _SAME_POSE[1] + 60 * slack_m))
    return poses[~np.tril(same, -1).any(1)]
