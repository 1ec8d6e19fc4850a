"""Scripted experts. They have no memory, so they recover from any disturbance."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.transform import Rotation

from pes_models.geometry import Pose

if TYPE_CHECKING:
    from pes_sim.world import World

LEAD = 1.5
"""The target lies this many times as far away as the goal, because the arm trails its target."""
MAX_LEAD_M = 0.05
MAX_TURN_RAD = 0.2
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Command:
    target: Pose
    closed: bool


def expert_command(world: World) -> Command:
    """What the task's expert commands in the world's present state."""
    return _EXPERTS[world.setup.task](world)


def _lift(world: World) -> Command:
    tool, (cube, half_size) = world.pose(), world.objects()["cube"]
    width_m = world.gripper_width_m()
    if _holds(tool, width_m, cube, half_size):
        return Command(tool.moved(MAX_LEAD_M * _UP), closed=True)
    return _grasp(tool, width_m, world.open_width_m, cube)


def _stack(world: World) -> Command:
    tool, width_m, objects = world.pose(), world.gripper_width_m(), world.objects()
    (cube, half_size), (base, base_half_size) = objects["cubeA"], objects["cubeB"]
    to_seat = base.position + (base_half_size[2] + half_size[2]) * _UP - cube.position
    apart_m = math.hypot(*to_seat[:2])
    holds = _holds(tool, width_m, cube, half_size)
    if apart_m < (0.02 if holds else 0.025) and abs(to_seat[2]) < 0.01:
        return Command(tool if holds else tool.moved(0.02 * _UP), closed=False)
    if not holds:
        return _grasp(tool, width_m, world.open_width_m, cube)
    rise_m = to_seat[2] + np.clip(2.0 * (apart_m - 0.012), 0.0, 0.03)
    # It moves across only as it clears the lower cube.
    across = np.clip(1 - to_seat[2] / 0.03, 0.0, 1.0)
    return Command(_toward(tool, np.array([*across * to_seat[:2], rise_m]), cube), closed=True)


def _holds(tool: Pose, width_m: float, box: Pose, half_size: np.ndarray) -> bool:
    return tool.distance_m(box) < 0.03 and 0.03 < width_m < 2 * half_size.max() + 0.005


def _grasp(tool: Pose, width_m: float, open_width_m: float, box: Pose) -> Command:
    """Come down a funnel to the box, and close the fingers there."""
    offset = box.position - tool.position
    apart_m = math.hypot(*offset[:2])
    # The zone is wider than the funnel's foot. Were it narrower, a policy would have to see
    # millimetres to know when to close, and would hover over the box instead.
    if apart_m < 0.022 and abs(offset[2]) < 0.017 and width_m > 0.03:
        return Command(_toward(tool, offset, box), closed=True)
    is_open = width_m > open_width_m - 0.008
    hover_m = np.clip(2.5 * (apart_m - 0.01), 0.0, 0.08) if is_open else 0.05
    return Command(_toward(tool, offset + hover_m * _UP, box), closed=False)


def _toward(tool: Pose, offset_m: np.ndarray, box: Pose) -> Pose:
    """A target that moves the tool by `offset_m`, pointing down and square to the box."""
    tool_yaw, box_yaw = _yaw(tool), _yaw(box)
    yaw = tool_yaw + math.remainder(box_yaw - tool_yaw, math.pi / 2)
    down = Rotation.from_euler("xz", [math.pi, yaw])
    turn = (down * tool.rotation.inv()).as_rotvec()
    return tool.moved(
        np.clip(LEAD * offset_m, -MAX_LEAD_M, MAX_LEAD_M),
        np.clip(turn, -MAX_TURN_RAD, MAX_TURN_RAD),
    )


def _yaw(pose: Pose) -> float:
    """The heading of the x axis, or of the y axis for a box that has rolled onto its x face."""
    axes = pose.rotation.as_matrix()
    x, y, _ = axes[:, 0] if abs(axes[2, 0]) < 0.7 else axes[:, 1]
    return math.atan2(y, x)


_EXPERTS: dict[str, Callable[[World], Command]] = {"lift": _lift, "stack": _stack}
