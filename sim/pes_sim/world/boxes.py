"""A task's free boxes, which can be resized without compiling the model again."""

from typing import Any

import numpy as np

from pes_sim.world.props import FreeObject


class Box(FreeObject):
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
