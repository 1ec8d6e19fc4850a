"""Episodes that truly fail: the expert believes that the objects lie somewhere else."""

from typing import Any, cast

import numpy as np

from pes_models.dataset.episode import Episode
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_sim.collect import demonstrate
from pes_sim.placements import training_placement
from pes_sim.world import World

MISS_M = (0.04, 0.08)
_PLACEMENT_SEED = 1
"""The demonstrations have 0."""
_ATTEMPTS = 10


def failed_episode(world: World, index: int, steps: int) -> Episode:
    """An episode of `steps` steps that never achieves the task. States and pictures are true."""
    for attempt in range(_ATTEMPTS):
        placement = training_placement(_PLACEMENT_SEED, index * _ATTEMPTS + attempt)
        rng = np.random.default_rng([placement, 2])
        angle_rad = rng.uniform(0, 2 * np.pi)
        miss_m = rng.uniform(*MISS_M) * np.array([np.cos(angle_rad), np.sin(angle_rad), 0.0])
        misjudged = _OffsetObjectsWorld(world, miss_m, steps)
        episode = demonstrate(cast(World, misjudged), placement)
        if not misjudged.succeeded:
            return episode
    raise InputError(
        f"A mis-aimed expert still achieves '{world.setup.task}', so there are no failed episodes "
        "to take anchors from. Use another task."
    )


class _OffsetObjectsWorld:
    """The world, except for where it says that its objects are, and for its horizon."""

    def __init__(self, world: World, miss_m: np.ndarray, horizon: int) -> None:
        self._world, self._miss_m = world, miss_m
        self.horizon = horizon
        self.succeeded = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._world, name)

    def objects(self) -> dict[str, tuple[Pose, np.ndarray]]:
        true = self._world.objects()
        return {name: (pose.moved(self._miss_m), size) for name, (pose, size) in true.items()}

    def success(self) -> bool:
        self.succeeded |= self._world.success()
        return self.succeeded
