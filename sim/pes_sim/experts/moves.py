"""The moves that the experts share."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from pes_models.robot.geometry import Pose

LEAD = 1.5
"""The target lies this many times as far away as the goal, because the arm trails its target."""
MAX_LEAD_M = 0.05
MAX_TURN_RAD = 0.2
UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Command:
    """A target for the tool, and whether the gripper closes."""

    target: Pose
    closed: bool


def holds(tool: Pose, width_m: float, box: Pose, half_size: np.ndarray) -> bool:
    """Whether the fingers are closed on the box."""
    return tool.distance_m(box) < 0.03 and 0.03 < width_m < 2 * half_size.max() + 0.005


def grasp(tool: Pose, width_m: float, open_width_m: float, box: Pose) -> Command:
    """Come down a funnel to the box, and close the fingers there."""
    offset = box.position - tool.position
    apart_m = math.hypot(*offset[:2])
    # The zone is wider than the funnel's foot. Were it narrower, a policy would have to see
    # millimetres to know when to close, and would hover over the box instead.
    if apart_m < 0.022 and abs(offset[2]) < 0.017 and width_m > 0.03:
        return Command(toward(tool, offset, box), closed=True)
    is_open = width_m > open_width_m - 0.008
    hover_m = np.clip(2.5 * (apart_m - 0.01), 0.0, 0.08) if is_open else 0.05
    return Command(toward(tool, offset + hover_m * UP, box), closed=False)


def toward(tool: Pose, offset_m: np.ndarray, box: Pose) -> Pose:
    """A target that moves the tool by `offset_m`, pointing down and square to the box."""
    tool_yaw, box_yaw = yaw_of(tool), yaw_of(box)
    return pointing_down(tool, offset_m, tool_yaw + math.remainder(box_yaw - tool_yaw, math.pi / 2))


def pointing_down(
    tool: Pose, offset_m: np.ndarray, yaw: float, max_turn_rad: float = MAX_TURN_RAD
) -> Pose:
    """A target that moves the tool by `offset_m`, and turns it down and to that heading."""
    down = Rotation.from_euler("xz", [math.pi, yaw])
    turn = (down * tool.rotation.inv()).as_rotvec()
    return tool.moved(
        np.clip(LEAD * offset_m, -MAX_LEAD_M, MAX_LEAD_M),
        np.clip(turn, -max_turn_rad, max_turn_rad),
    )


def yaw_of(pose: Pose) -> float:
    """The heading of the x axis, or of the y axis for a box that has rolled onto its x face."""
    axes = pose.rotation.as_matrix()
    x, y, _ = axes[:, 0] if abs(axes[2, 0]) < 0.7 else axes[:, 1]
    return math.atan2(y, x)


def ramp(value: float, zero_at: float, one_at: float) -> float:
    """A linear blend from 0 to 1, which a policy clones better than a switch."""
    return min(max((value - zero_at) / (one_at - zero_at), 0.0), 1.0)
