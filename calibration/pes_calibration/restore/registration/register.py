"""Finds the pose between two scans: from nothing, or from a rough one."""

import numpy as np

from pes_calibration.restore.location import Unsure
from pes_calibration.restore.registration.estimate import Estimate
from pes_calibration.restore.registration.evidence import weigh
from pes_calibration.restore.registration.icp import covariance, refine
from pes_calibration.restore.registration.rigid import within
from pes_calibration.restore.registration.scan import Scan
from pes_calibration.restore.registration.search import SAMPLES, candidates
from pes_calibration.restore.registration.verdict import Standard, scatter, winner

_POLISH_M = (0.004, 0.003, 0.002, 0.001, 0, 0, 0)
_NEAR_EXPECTED = (0.03, 3.0)
"""Metres and degrees."""


def register(
    old: Scan, new: Scan, standard: Standard, expected: np.ndarray | None = None
) -> Estimate:
    """`old_from_new`, or `Unsure`. An `expected` pose settles a draw, but must fit as any other."""
    if not (old.is_usable and new.is_usable):
        raise Unsure("a view has too little depth, or shows no edges")
    poses = candidates(old, new, [] if expected is None else [expected])
    favourite = None
    if expected is not None:
        near = within(poses, expected, _NEAR_EXPECTED)
        favourite = int(near.argmax()) if near.any() else None
    evidence = weigh(old, new, poses, SAMPLES)
    chosen = winner(poses, evidence, standard, favourite)
    pose = refine(old, new, poses[chosen, None], SAMPLES, (0, 0))[0]
    return Estimate(pose, covariance(old, new, pose, SAMPLES) + scatter(poses, evidence, chosen))


def polished(old: Scan, new: Scan, pose: np.ndarray) -> Estimate:
    """The best fit within about a centimetre of `pose`."""
    pose = refine(old, new, pose[None], SAMPLES, _POLISH_M)[0]
    return Estimate(pose, covariance(old, new, pose, SAMPLES))
