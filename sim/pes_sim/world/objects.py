"""A task's objects, which can be moved and resized without compiling the model again."""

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


class Box(FreeObject):
    """A free box, which can be resized."""

    def __init__(self, model: Any, data: Any, name: str) -> None:
        super().__init__(model, data, name)
        self._body = model.body(f"{name}_main").id
        self._drawn = model.geom(f"{name}_g0_vis").id
        self._density = round(model.body_mass[self._body] / np.prod(2 * self.half_size_m), 6)

    def resize(self, half_size_m: np.ndarray) -> None:
        """Set the size and all that the compiler derives from it. Run `mj_setConst` afterwards."""
        model, geoms = self._model, [self._solid, self._drawn]
        model.geom_size[geoms] = half_size_m
        model.geom_aabb[geoms, 3:] = half_size_m
        model.geom_rbound[geoms] = np.linalg.norm(half_size_m)
        first = model.body_bvhadr[self._body]
        model.bvh_aabb[first : first + model.body_bvhnum[self._body], 3:] = half_size_m
        model.body_mass[self._body] = mass = self._density * np.prod(2 * half_size_m)
        model.body_inertia[self._body] = mass / 3 * (np.sum(half_size_m**2) - half_size_m**2)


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
