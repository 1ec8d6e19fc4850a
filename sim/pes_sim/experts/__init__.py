"""Scripted experts, one module a task. They have no memory, so they recover from any disturbance.

To add a task, list it in `pes_sim.tasks.TASKS`, and its expert in `EXPERTS` here.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from pes_sim.experts.can import move_can
from pes_sim.experts.door import open_door
from pes_sim.experts.lift import lift_cube
from pes_sim.experts.moves import Command
from pes_sim.experts.push import push_cube
from pes_sim.experts.square import thread_nut
from pes_sim.experts.stack import stack_cubes

if TYPE_CHECKING:
    from pes_sim.world import World

EXPERTS: dict[str, Callable[[World], Command]] = {
    "lift": lift_cube,
    "lift_cluttered": lift_cube,
    "stack": stack_cubes,
    "push": push_cube,
    "can": move_can,
    "door": open_door,
    "square": thread_nut,
}


def expert_command(world: World) -> Command:
    """What the task's expert commands in the world's present state."""
    return EXPERTS[world.setup.task](world)
