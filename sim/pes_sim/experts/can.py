"""Can's expert: grasp the can, carry it over the walls, and drop it into its compartment."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from pes_models.robot.geometry import Pose, clip_norm
from pes_sim.experts.moves import UP, Command, grasp, ramp, toward

if TYPE_CHECKING:
    from pes_sim.world import World

_GRIP_ABOVE_CENTRE_M = 0.015
_COMPARTMENT_HALF_M = (0.0975, 0.1225)
_DROP_FROM_GOAL_M = (-0.02, -0.03, 0.11)
"""The can clears the walls here, above the side of the compartment that the arm reaches first."""


def move_can(world: World) -> Command:
    """The expert's next command in Can."""
    tool, width_m, (can, _) = world.pose(), world.gripper_width_m(), world.objects()["Can"]
    # robosuite stands a ghost of the can in the middle of its compartment.
    goal = world.body("VisualCan_main")
    drop = goal.moved(_DROP_FROM_GOAL_M)
    to_drop = drop.position - can.position
    apart_m = math.hypot(*to_drop[:2])
    held = tool.distance_m(can) < 0.045 and 0.03 < width_m < 0.053
    inside = np.all(np.abs(can.position - goal.position)[:2] < _COMPARTMENT_HALF_M)
    if apart_m < 0.04 or (inside and not held):
        return Command(toward(tool, drop.position - tool.position, Pose()), closed=False)
    if not held:
        return grasp(tool, width_m, world.open_width_m, _grip(can))
    # It moves across only as it rises clear of the walls.
    across = ramp(to_drop[2], 0.11, 0.05) * clip_norm(to_drop[:2], 0.04)
    return Command(toward(tool, np.array([*across, to_drop[2]]), Pose()), closed=True)


def _grip(can: Pose) -> Pose:
    """Where to hold the can. Upright it is round, so the hand need not turn."""
    x, y, z = can.rotation.apply(UP)
    if abs(z) > 0.5:
        return Pose(can.position + _GRIP_ABOVE_CENTRE_M * UP)
    return Pose(can.position).moved((0, 0, 0), (0, 0, math.remainder(math.atan2(y, x), math.pi)))
