"""A task's objects, which can be moved without compiling the model again."""

from typing import Any

import numpy as np

from pes_models.robot.geometry import Pose


class FreeObject:
    """An object on a free joint, whose pose is part of MuJoCo's state."""

    def __init__(self, model: Any, data: Any, name: str) -> None:
        self._model = model
        self._joint = data.joint(f"{name}_joint0")
        self._solid = model.geom(f"{name}_g0").id

    @property
    def half_size_m(self) -> np.ndarray:
        return self._model.geom_size[self._solid].copy()

    @property
    def pose(self) -> Pose:
        """In the world frame."""
        return Pose.from_array(self._joint.qpos[[0, 1, 2, 4, 5, 6, 3]])

    def move_to(self, pose: Pose) -> None:
        self._joint.qpos = pose.as_array()[[0, 1, 2, 6, 3, 4, 5]]


class Fixture:
    """An object that is fixed to the world, so its pose is part of the model."""

    def __init__(self, model: Any, name: str) -> None:
        self._body = model.body(f"{name}_main")

    @property
    def pose(self) -> Pose:
        """In the world frame."""
        return Pose(self._body.pos.copy(), np.roll(self._body.quat, -1))

    def move_to(self, pose: Pose) -> None:
        self._body.pos, self._body.quat = pose.position, np.roll(pose.quaternion, 1)
