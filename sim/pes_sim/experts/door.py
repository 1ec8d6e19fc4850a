"""Door's expert: take the lever from the front, turn it until the latch is clear, and pull."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from pes_models.robot.geometry import Pose, clip_norm
from pes_sim.experts.moves import LEAD, MAX_LEAD_M, Command, ramp

if TYPE_CHECKING:
    from pes_sim.world import World

_LATCH_FROM_GRIP = Pose(np.array([0.09, -0.095, 0.0]), np.array([-0.5, 0.5, 0.5, 0.5]))
"""The tool on the lever: it points at the door, with one finger above and one below."""
_LATCH_GOAL_RAD = 1.4
_MAX_TURN_RAD = 0.5


def open_door(world: World) -> Command:
    """The expert's next command in Door."""
    tool, width_m = world.pose(), world.gripper_width_m()
    panel, latch = world.body("Door_door"), world.body("Door_latch")
    grip = latch @ _LATCH_FROM_GRIP
    along_m, out_m, across_m = (latch.inverse() @ tool).position - _LATCH_FROM_GRIP.position
    # The lever is long, so a miss along it matters less.
    miss_m = math.hypot(across_m, 0.5 * along_m)
    at_lever = miss_m < 0.022 and out_m > -0.02 and tool.angle_rad(grip) < 0.6
    if at_lever and 0.03 < width_m < 0.055:
        return Command(_turn_and_pull(tool, panel, latch), closed=True)
    if at_lever and width_m > 0.03:
        return Command(_toward(tool, grip), closed=True)
    is_open = width_m > world.open_width_m - 0.008
    # The hand needs room to swing round in front of the door.
    room_m = max(0.07 * ramp(miss_m, 0.01, 0.04), 0.16 * ramp(tool.angle_rad(grip), 0.25, 1.0))
    stand_off_m = room_m if is_open else max(room_m, 0.05)
    return Command(_toward(tool, grip @ Pose(np.array([0, 0, -stand_off_m]))), closed=False)


def _turn_and_pull(tool: Pose, panel: Pose, latch: Pose) -> Pose:
    turned_rad = panel.angle_rad(latch)
    # The lever goes up. Downwards, the Panda's wrist would reach its limit.
    turn_rad = -min(_LATCH_GOAL_RAD - turned_rad, 0.4)
    # The latch leaves the frame at about 1 rad.
    pull_m = 0.05 * ramp(turned_rad, 0.8, 1.15)
    goal = latch @ Pose().moved((0, -pull_m, 0), (0, turn_rad, 0)) @ _LATCH_FROM_GRIP
    return _toward(tool, goal)


def _toward(tool: Pose, goal: Pose) -> Pose:
    offset_m, turn = tool.offset_to(goal)
    lead_m = np.clip(LEAD * offset_m, -MAX_LEAD_M, MAX_LEAD_M)
    return tool.moved(lead_m, clip_norm(LEAD * turn, _MAX_TURN_RAD))
