"""What a jog should look like to someone beside the robot, and whether it measured up."""

import math
from collections.abc import Sequence

import numpy as np

from pes_models.robot.geometry import Pose
from pes_ros.control.route import JOG_M

# Loose enough for the friction of a compliant arm.
_TOLERANCE_M = JOG_M / 2


def expected_way(axis: int, tool: Pose) -> str:
    """The direction of a jog in plain words, for a base that stands upright."""
    if axis == 2:
        return "up"
    x, y, _ = tool.position
    outward, leftward = (x, -y) if axis == 0 else (y, x)
    if abs(outward) >= abs(leftward):
        return f"mainly {'away from' if outward > 0 else 'towards'} the robot's base"
    return f"mainly to the {'left' if leftward > 0 else 'right'}, as seen from the robot's base"


def farthest_offset_m(poses: Sequence[Pose]) -> np.ndarray:
    """The translation (3,) from the first pose to the one farthest from it."""
    return max(poses, key=poses[0].distance_m).position - poses[0].position


def is_as_expected(axis: int, offset_m: np.ndarray) -> bool:
    """Whether the tool moved as a jog along that axis should."""
    return math.dist(offset_m, np.eye(3)[axis] * JOG_M) < _TOLERANCE_M
