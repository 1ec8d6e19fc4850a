"""Lift's expert: grasp the cube, and raise it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pes_sim.experts.moves import MAX_LEAD_M, UP, Command, grasp, holds

if TYPE_CHECKING:
    from pes_sim.world import World


def lift_cube(world: World) -> Command:
    """The expert's next command in Lift."""
    tool, (cube, half_size) = world.pose(), world.objects()["cube"]
    width_m = world.gripper_width_m()
    if holds(tool, width_m, cube, half_size):
        return Command(tool.moved(MAX_LEAD_M * UP), closed=True)
    return grasp(tool, width_m, world.open_width_m, cube)
