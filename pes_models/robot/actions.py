"""The action convention, shared by recording, training, evaluation and the live node.

An action is 7 values in [-1, 1]: a translation and a rotation vector, both along the base frame's
axes, then the gripper (+1 closes, -1 opens).
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pes_models.errors import InputError
from pes_models.robot.geometry import Pose

ACTION_SIZE = 7
GRIPPER_HYSTERESIS = 0.2


@dataclass(frozen=True)
class ActionSpec:
    """What an action of 1 means, how often one is taken, and which pose it is added to."""

    position_scale_m: float = 0.05
    rotation_scale_rad: float = 0.5
    rate_hz: float = 20.0
    reference: Literal["measured", "target"] = "measured"

    @property
    def period_s(self) -> float:
        return 1.0 / self.rate_hz

    def target(self, action: np.ndarray, measured: Pose, last_target: Pose) -> Pose:
        """The absolute pose that an action asks for."""
        delta = np.clip(np.asarray(action[:6], dtype=np.float64), -1.0, 1.0)
        return self._origin(measured, last_target).moved(
            delta[:3] * self.position_scale_m, delta[3:] * self.rotation_scale_rad
        )

    def action(self, target: Pose, closed: bool, measured: Pose, last_target: Pose) -> np.ndarray:
        """The action that asks for `target`, or comes nearest to it."""
        translation, rotvec = self._origin(measured, last_target).offset_to(target)
        values = [
            *translation / self.position_scale_m,
            *rotvec / self.rotation_scale_rad,
            1.0 if closed else -1.0,
        ]
        return np.clip(values, -1.0, 1.0).astype(np.float32)

    def require_same(self, other: "ActionSpec", own_name: str, other_name: str) -> None:
        """Refuse to mix data, policies or rigs whose actions mean different things."""
        for what, own, theirs, unit in (
            ("action scales", self.position_scale_m, other.position_scale_m, " m"),
            ("action scales", self.rotation_scale_rad, other.rotation_scale_rad, " rad"),
            ("control rates", self.rate_hz, other.rate_hz, " Hz"),
            ("action references", self.reference, other.reference, ""),
        ):
            if own != theirs:
                raise InputError(
                    f"The {what} differ: {own_name} has {own}{unit} and {other_name} has "
                    f"{theirs}{unit}. Use data, policies and a rig with the same action settings."
                )

    def _origin(self, measured: Pose, last_target: Pose) -> Pose:
        return measured if self.reference == "measured" else last_target


def gripper_closes(value: float, was_closed: bool) -> bool:
    """Read an action's last value. Near zero the gripper stays as it is, so it cannot chatter."""
    return value > 0 if abs(value) > GRIPPER_HYSTERESIS else was_closed
