"""The robosuite environment of each task: robosuite's own class, or a small variation on it."""

import xml.etree.ElementTree as ET
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pes_sim.robosuite_loader import robosuite
from pes_sim.world.clutter import ClutteredLift

PUSH_GOAL_X_M = 0.10
PUSH_FRICTION = 0.1


class Push(robosuite.Lift):
    """Lift's scene with a slippery table. The cube must pass a line across it."""

    def _load_model(self) -> None:
        super()._load_model()
        table = self.model.mujoco_arena.table_collision
        table.set("friction", f"{PUSH_FRICTION} 0.005 0.0001")
        # Without priority, MuJoCo takes the higher friction of a pair, which is the cube's.
        table.set("priority", "1")

    def _check_success(self) -> bool:
        return bool(self.sim.data.body_xpos[self.cube_body_id][0] > PUSH_GOAL_X_M)


class CanOnly(robosuite.environments.manipulation.pick_place.PickPlaceCan):
    """PickPlaceCan without the three objects that robosuite parks out of sight, and simulates."""

    def _construct_objects(self) -> None:
        super()._construct_objects()
        self.objects: list[Any] = self.objects[-1:]
        self.object_id = 0

    def not_in_bin(self, obj_pos: Any, bin_id: int) -> bool:
        """robosuite numbers the compartments by the list of objects, which is now shorter."""
        return bool(super().not_in_bin(obj_pos, self.object_to_id["can"]))

    def _load_model(self) -> None:
        super()._load_model()
        _add_closeview(self.model, at_m=(0.1, -0.25, 0.86), from_m=(0.62, -0.25, 1.38))


class SquareOnly(robosuite.environments.manipulation.nut_assembly.NutAssemblySquare):
    """NutAssemblySquare without the round nut that robosuite parks out of sight, and simulates."""

    def _load_model(self) -> None:
        super()._load_model()
        spare = self.nuts.pop()
        self.model.worldbody.remove(spare.get_obj())
        self.model.mujoco_objects = self.nuts
        del self.placement_initializer.samplers[f"{spare.name}Sampler"]


class DoorWithCloseview(robosuite.Door):
    """Door, with a camera on the lever."""

    def _load_model(self) -> None:
        super()._load_model()
        _add_closeview(self.model, at_m=(-0.08, -0.23, 1.1), from_m=(0.54, -0.12, 1.5))


def environment_class(name: str) -> Any:
    """The robosuite class of that name, or this module's variation on it."""
    own = {
        "Push": Push,
        "PickPlaceCan": CanOnly,
        "NutAssemblySquare": SquareOnly,
        "Door": DoorWithCloseview,
        "ClutteredLift": ClutteredLift,
    }
    return own.get(name) or getattr(robosuite, name)


def _add_closeview(model: Any, at_m: ArrayLike, from_m: ArrayLike) -> None:
    """A camera as near to the object as agentview is to Lift's cube, which these arenas lack."""
    backward = np.subtract(from_m, at_m)
    right = np.cross((0, 0, 1), backward)
    axes = [*right, *np.cross(backward, right)]
    text = robosuite.utils.mjcf_utils.array_to_string
    ET.SubElement(model.worldbody, "camera", name="closeview", pos=text(from_m), xyaxes=text(axes))
