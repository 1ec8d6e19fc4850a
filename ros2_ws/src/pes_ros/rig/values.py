"""The kinds of value that a rig file is made of."""

import math
import re
from typing import Annotated, Any

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    field_validator,
    model_validator,
)
from typing_extensions import Self

from pes_models.files.limits import MAX_FRAME_SIDE
from pes_models.robot.bounds import Bounds
from pes_models.robot.geometry import Pose


def _ros_name(name: str) -> str:
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise ValueError("a ROS name is made of letters, digits and _, in parts divided by /")
    return name


Pixels = Annotated[int, Bounds(1, MAX_FRAME_SIDE, "pixels")]
RosName = Annotated[str, AfterValidator(_ros_name)]
Vector = tuple[float, float, float]
Position = Annotated[Vector, Bounds(-5, 5, "m")]
Latency = Annotated[float, Bounds(0, 0.5, "s")]
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class Section(BaseModel):
    """A part of a rig file, or of a scenario's arguments."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_defaults(cls, value: Any) -> Any:
        return {} if value is None else value

    def changed(self, **values: Any) -> Self:
        """A validated copy with some values replaced."""
        own = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_validate(own | values)


class Placement(Section):
    """A pose, written out."""

    position_m: Position = (0.0, 0.0, 0.0)
    quaternion_xyzw: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)

    @field_validator("quaternion_xyzw")
    @classmethod
    def _unit_length(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        if abs(math.hypot(*values) - 1) > 0.01:
            raise ValueError(f"a quaternion has length 1, not {math.hypot(*values):.3f}")
        return values

    @property
    def pose(self) -> Pose:
        quaternion = np.array(self.quaternion_xyzw)
        return Pose(np.array(self.position_m), quaternion / np.linalg.norm(quaternion))

    @property
    def is_identity(self) -> bool:
        return not any(self.position_m) and not any(self.quaternion_xyzw[:3])


class ToolOffset(Placement):
    """The tool's pose in one of the arm's last links."""

    position_m: Annotated[Vector, Bounds(-0.8, 0.8, "m")] = (0.0, 0.0, 0.0)


class Home(Placement):
    """The home pose. It has no default, because a guess would move the arm."""

    position_m: Position
    quaternion_xyzw: tuple[float, float, float, float]


class Workspace(Section):
    """The box, in the base frame, that the tool may be commanded in.

    One that was `rehearsed` was taught in the simulator, and says nothing of the real table.
    """

    min_m: Position
    max_m: Position
    rehearsed: bool = False

    @model_validator(mode="after")
    def _has_volume(self) -> Self:
        if any(low >= high for low, high in zip(self.min_m, self.max_m, strict=True)):
            raise ValueError("min_m must be below max_m on every axis")
        return self

    def nearest(self, position: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(position, self.min_m), self.max_m)

    def distance_m(self, position: np.ndarray) -> float:
        """How far outside the box a position is."""
        return math.dist(position, self.nearest(position))
