"""Stack's expert: grasp the small cube, and set it down on the large one."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from pes_models.robot.geometry import Pose
from pes_sim.experts.moves import UP, Command, grasp, holds, ramp, toward

if TYPE_CHECKING:
    from pes_sim.world import World

ASIDE_M = 0.013


def stack_cubes(world: World) -> Command:
    """The expert's next command in Stack."""
    tool, width_m, objects = world.pose(), world.gripper_width_m(), world.objects()
    (cube, half_size), (base, base_half_size) = objects["cubeA"], objects["cubeB"]
    to_seat = base.position + (base_half_size[2] + half_size[2]) * UP - cube.position
    apart_m = math.hypot(*to_seat[:2])
    # A cube that is gripped askew counts too, or the fingers would wait for ever to close on it.
    held = holds(tool, width_m, cube, 1.275 * half_size)
    if apart_m < (0.02 if held else 0.025) and abs(to_seat[2]) < 0.01:
        return Command(tool if held else tool.moved(0.02 * UP), closed=False)
    # The fingers stay square to the table, and turn the cube as they close. Its heading is too
    # small to see, and a policy that tries to follow it drifts until the fingers jam.
    if not held:
        # A finger would land on the other cube where that lies close beside this one.
        x_m, y_m, _ = to_seat
        crowded = ramp(abs(y_m), 0.1, 0.075) * ramp(abs(x_m), 0.07, 0.045)
        aside_m = np.array([0.0, -math.copysign(ASIDE_M, y_m) * crowded, 0.0])
        return grasp(tool, width_m, world.open_width_m, Pose(cube.position + aside_m))
    rise_m = to_seat[2] + np.clip(2.0 * (apart_m - 0.012), 0.0, 0.03)
    # It moves across only as it clears the lower cube.
    across = np.clip(1 - to_seat[2] / 0.03, 0.0, 1.0)
    offset_m = np.array([*across * to_seat[:2], rise_m])
    return Command(toward(tool, offset_m, Pose(cube.position)), closed=True)
