"""Square's expert: turn the wrist to the nut's handle, carry the nut over, and thread it on."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from pes_models.robot.geometry import Pose, clip_norm
from pes_sim.experts.moves import UP, Command, pointing_down, ramp, yaw_of

if TYPE_CHECKING:
    from pes_sim.world import World

_NUT_FROM_GRIP = Pose(np.array([0.065, 0.0, 0.0]))
_PEG_HALF_HEIGHT_M = 0.1
_MAX_TURN_RAD = 0.3


def thread_nut(world: World) -> Command:
    """The expert's next command in Square."""
    tool, width_m, (nut, _) = world.pose(), world.gripper_width_m(), world.objects()["SquareNut"]
    to_top = world.body("peg1").position + _PEG_HALF_HEIGHT_M * UP - nut.position
    grip = nut @ _NUT_FROM_GRIP
    if math.hypot(*to_top[:2]) < 0.016 and to_top[2] > 0.025:
        return Command(tool, closed=False)
    if tool.distance_m(grip) < 0.03 and 0.02 < width_m < 0.037:
        return _carry(tool, nut, to_top)
    return _take_handle(tool, grip, width_m, world.open_width_m)


def _take_handle(tool: Pose, grip: Pose, width_m: float, open_width_m: float) -> Command:
    # The fingers close along the tool's x axis, and either may go on either side of the handle.
    turn_rad = math.remainder(yaw_of(grip) + math.pi / 2 - yaw_of(tool), math.pi)
    offset_m = grip.position - tool.position
    # It comes down only once it has turned. A clone that closes a little early then still grips.
    miss_m = math.hypot(*offset_m[:2], 0.1 * turn_rad)
    closes = miss_m < 0.018 and abs(offset_m[2]) < 0.012 and width_m > 0.02
    if not closes:
        is_open = width_m > open_width_m - 0.008
        offset_m = offset_m + UP * (0.07 * ramp(miss_m, 0.01, 0.04) if is_open else 0.05)
    return Command(pointing_down(tool, offset_m, yaw_of(tool) + turn_rad, _MAX_TURN_RAD), closes)


def _carry(tool: Pose, nut: Pose, to_top: np.ndarray) -> Command:
    # The handle ends towards the robot, which cannot reach far beyond the peg.
    turn_rad = math.remainder(math.pi - yaw_of(nut), math.tau)
    apart_m = math.hypot(*to_top[:2])
    miss_m = math.hypot(apart_m, 0.04 * turn_rad)
    threaded = apart_m < 0.014 and to_top[2] > -0.006
    rise_m = -0.03 if threaded else to_top[2] - 0.02 + 0.055 * ramp(miss_m, 0.003, 0.012)
    # Until it is higher than the peg, it keeps its distance.
    room_m = 0.0 if apart_m < 0.03 else 0.12 * ramp(to_top[2], -0.02, 0.0)
    across_m = to_top[:2] * (1 - room_m / max(apart_m, 1e-6))
    offset_m = np.array([*clip_norm(across_m, 0.04), rise_m])
    return Command(pointing_down(tool, offset_m, yaw_of(tool) + turn_rad, _MAX_TURN_RAD), True)
