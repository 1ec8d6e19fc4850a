"""Push's expert: shut the fingers, come down behind the cube, and drive it along x."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from pes_models.robot.geometry import Pose
from pes_sim.experts.moves import Command, ramp, toward

if TYPE_CHECKING:
    from pes_sim.world import World

_RUN_UP_M = 0.055
"""How far behind the cube's centre the fingers come down."""


def push_cube(world: World) -> Command:
    """The expert's next command in Push."""
    tool, (cube, _) = world.pose(), world.objects()["cube"]
    ahead_m, aside_m, above_m = cube.position - tool.position
    # The lane is the strip behind the cube. Anywhere else the fingers stay clear above it.
    off_lane_m = math.hypot(aside_m, 1.5 * max(0.025 - ahead_m, 0.0))
    hover_m = 0.07 * ramp(off_lane_m, 0.02, 0.05)
    drive = ramp(-above_m, 0.045, 0.02) * ramp(off_lane_m, 0.04, 0.02)
    forward_m = drive * 0.03 + (1 - drive) * (ahead_m - _RUN_UP_M)
    offset_m = np.array([forward_m, 1.3 * aside_m, above_m + hover_m])
    return Command(toward(tool, offset_m, Pose()), closed=True)
