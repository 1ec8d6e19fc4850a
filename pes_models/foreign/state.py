"""How the tool's pose and the gripper's opening become a foreign policy's state."""

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from pes_models.errors import suggestion
from pes_models.exchange.rotations import ROTATIONS, values_of
from pes_models.foreign.framing import Name, Section
from pes_models.robot.observation import Observation

_PARTS = ("position", *ROTATIONS, "opening", "fingers")
_SIGNED = ("xyzw", "wxyz", "rotvec")


class StateInput(Section):
    """One float32 vector, which goes to the policy under `key`.

    Attributes:
        parts: In order: `position` in metres, a rotation in one of `ROTATIONS`, the gripper's
            `opening`, or `fingers`, which is half of that and its negative, as in robosuite.
        near_xyzw: A usual orientation in training. Of q and -q, the one nearer to it is used,
            also for a rotation vector, whose angle may then pass half a turn.
        opening: The scale and offset for which metres = scale x value + offset.
    """

    key: Name
    parts: tuple[str, ...] = Field(min_length=1)
    near_xyzw: tuple[float, float, float, float] | None = Field(None, validate_default=True)
    opening: tuple[float, float] = (1.0, 0.0)

    @field_validator("parts")
    @classmethod
    def _known_parts(cls, parts: tuple[str, ...]) -> tuple[str, ...]:
        for part in parts:
            if "joint" in part.lower():
                raise ValueError("joint angles cannot be given. A policy here sees the tool's pose")
            if part not in _PARTS:
                raise ValueError(f"'{part}' is no part of a state. {suggestion(part, _PARTS)}")
        return parts

    @field_validator("near_xyzw")
    @classmethod
    def _sign_is_settled(
        cls, near: tuple[float, ...] | None, known: ValidationInfo
    ) -> tuple[float, ...] | None:
        """A tool that points down has w near 0, where any fixed rule flips all the time."""
        signed = [one for one in known.data.get("parts", ()) if one.startswith(_SIGNED)]
        if signed and not (near and any(near)):
            raise ValueError(
                f"one orientation can be written in two ways as {signed[0]}, and the policy knows "
                "only one. Give a usual quaternion of the training data, with its sign"
            )
        return near

    @field_validator("opening")
    @classmethod
    def _has_a_scale(cls, opening: tuple[float, float]) -> tuple[float, float]:
        if not opening[0]:
            raise ValueError("its scale cannot be 0")
        return opening

    def values(self, observation: Observation) -> np.ndarray:
        quaternion = observation.pose.quaternion
        if self.near_xyzw and quaternion @ self.near_xyzw < 0:
            quaternion = -quaternion
        opening = (observation.gripper_width_m - self.opening[1]) / self.opening[0]
        plain = {
            "position": observation.pose.position,
            "opening": np.array([opening]),
            "fingers": np.array([opening / 2, -opening / 2]),
        }
        parts = [plain[one] if one in plain else values_of(quaternion, one) for one in self.parts]
        return np.concatenate(parts, dtype=np.float32)
