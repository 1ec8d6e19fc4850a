"""Demonstrations in which the first grasp misses, and the labels show how to try again.

`pes collect` never shows an empty, closed gripper, so a policy that misses once carries on without
the cube. The arm here does not do what is stored, so these episodes cannot be replayed.
"""

import numpy as np

from pes_models.geometry import Pose
from pes_sim.collect import demonstrate
from pes_sim.placements import training_placement
from pes_sim.world import World

PLACEMENT_SEED = 1
MISS_M = (0.028, 0.04)
OPEN_STEPS, CLOSING_STEPS, RISING_STEPS = 5, 7, 6


class FumblingWorld(World):
    """Once the tool is near the cube, it grasps beside it and lifts, whatever is commanded."""

    def reset(self, placement):
        super().reset(placement)
        random = np.random.default_rng([placement, 2])
        self._miss_m = np.array([random.choice([-1, 1]) * random.uniform(*MISS_M), 0, 0])
        self._fumbled = 0

    def step(self, target, closed):
        cube = next(iter(self.objects().values()))[0]
        begun = self._fumbled or self.pose().distance_m(cube) < 0.05
        if begun and self._fumbled < OPEN_STEPS + CLOSING_STEPS + RISING_STEPS:
            rise_m = 0.07 * (self._fumbled >= OPEN_STEPS + CLOSING_STEPS)
            position = self.pose().position
            offset_m = cube.position + self._miss_m + (0, 0, rise_m) - position
            target = Pose(position + np.clip(2 * offset_m, -0.05, 0.05), target.quaternion)
            closed = self._fumbled >= OPEN_STEPS
            self._fumbled += 1
        super().step(target, closed)


def recoveries(setup, attempts):
    """The attempts that end in success."""
    with FumblingWorld(setup) as world:
        for index in range(attempts):
            episode = demonstrate(world, training_placement(PLACEMENT_SEED, index))
            if episode.success:
                yield episode
