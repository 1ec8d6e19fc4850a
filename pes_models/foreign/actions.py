"""What a foreign policy's actions mean, and whether an answer can mean that."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator, model_validator
from typing_extensions import Self

from pes_models.errors import InputError, suggestion
from pes_models.exchange.importer import FieldError
from pes_models.exchange.labels import MAX_LEAD_M, MAX_LEAD_RAD
from pes_models.exchange.rotations import ROTATIONS, rotations_of, width_of
from pes_models.foreign.framing import Name, Section
from pes_models.robot.actions import ActionSpec
from pes_models.robot.geometry import Pose
from pes_models.runtime.scheduled import Reference

JOINT_SPACE = (
    "joint-space actions cannot be run: the gate bounds the tool's pose, and has no model of the "
    "arm. Train on poses of the tool, or wrap the policy in one that does the forward kinematics"
)
_MOST_STEPS = 1000
# A network overshoots its labels, and its rotations are only roughly of unit length.
_MOST_DELTA, _ROTATION_SLACK = 3.0, 15.0
_Scale = Annotated[float, Field(gt=0, le=2)]


class Actions(Section):
    """Each row is a position, a rotation and the gripper, along the base frame's axes.

    Attributes:
        kind: `delta` is a change in units of `scale` (metres, radians), `metric` one in metres
            and radians, and `absolute` a target pose.
        reference: What a change is added to.
        gripper: The values that open and that close.
        key: Where the actions are, in an answer that is a dictionary.
        execute_steps: After how many steps it is asked again. Without it, half a chunk.
    """

    kind: Literal["delta", "metric", "absolute"]
    rate_hz: float = Field(ge=1, le=1000)
    rotation: str
    gripper: tuple[float, float]
    scale: tuple[_Scale, _Scale] | None = None
    reference: Reference | None = None
    key: Name = "actions"
    execute_steps: int | None = Field(None, ge=1)

    @model_validator(mode="before")
    @classmethod
    def _no_joints(cls, values: Any) -> Any:
        """Checked first, so that nobody fills in the other keys in vain."""
        if isinstance(values, dict) and "joint" in str(values.get("kind")).lower():
            raise ValueError(JOINT_SPACE)
        return values

    @field_validator("rotation")
    @classmethod
    def _known_rotation(cls, form: str) -> str:
        if form not in ROTATIONS:
            raise ValueError(f"this is no form of a rotation. {suggestion(form, ROTATIONS)}")
        return form

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.kind == "delta") != (self.scale is not None):
            raise ValueError("`scale: [METRES, RADIANS]` goes with the kind delta, and no other")
        if (self.kind == "absolute") != (self.reference is None):
            raise ValueError(
                "changes need a `reference`, which is measured, target or observed, and absolute "
                "targets have none"
            )
        if self.kind == "delta" and self.rotation not in ("rotvec", "rpy", "rpy_moving"):
            raise ValueError("a delta's rotation is rotvec, rpy or rpy_moving")
        if self.gripper[0] == self.gripper[1]:
            raise ValueError("`gripper` has the value that opens, and another that closes")
        return self

    @property
    def width(self) -> int:
        return 4 + width_of(self.rotation)

    @property
    def spec(self) -> ActionSpec:
        """The nearest of this package's conventions, for a simulator to run it in."""
        if self.scale and self.reference in ("measured", "target"):
            return ActionSpec(*self.scale, self.rate_hz, self.reference)
        return ActionSpec(rate_hz=self.rate_hz)

    def require_fit(self, rig: ActionSpec) -> None:
        """Refuse a rig on which these actions would mean other motion."""
        if rig.rate_hz != self.rate_hz:
            raise InputError(
                f"The control rates differ: the policy has {self.rate_hz:g} Hz and the rig has "
                f"{rig.rate_hz:g}. Set actions.rate_hz to {self.rate_hz:g} in the rig."
            )
        if (
            self.scale
            and np.greater(self.scale, (rig.position_scale_m, rig.rotation_scale_rad)).any()
        ):
            raise InputError(
                f"The policy's steps reach {self.scale[0]:g} m and {self.scale[1]:g} rad, which "
                "the rig would cut short. Raise its actions.position_scale_m and "
                "rotation_scale_rad."
            )

    def rows(self, answer: Any) -> np.ndarray:
        """The finite rows (steps, width) of an answer: one action or several, in a batch or not."""
        if isinstance(answer, Mapping):
            if self.key not in answer:
                raise InputError(
                    f"The policy's answer has no '{self.key}'. Set actions.key in policy.yaml. "
                    + suggestion(self.key, map(str, answer))
                )
            answer = answer[self.key]
        try:
            rows = np.atleast_2d(np.asarray(answer, np.float64).copy())
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"The policy's answer is no array of numbers: {error}") from None
        rows = rows[0] if rows.ndim == 3 and len(rows) == 1 else rows
        if rows.shape[1:] != (self.width,) or not 0 < len(rows) <= _MOST_STEPS:
            raise InputError(
                f"The policy's actions have the shape {np.shape(answer)}, but a position, a "
                f"rotation as {self.rotation} and the gripper make {self.width} values, for 1 to "
                f"{_MOST_STEPS} steps. Correct policy.yaml. If they are for joints, {JOINT_SPACE}."
            )
        if not np.isfinite(rows).all():
            raise InputError("The policy gave a non-finite action.")
        return rows

    def motion(self, rows: np.ndarray, observed: Pose) -> np.ndarray:
        """The rows in metres and radians, as `ScheduledPolicy` takes them."""
        opens, closes = self.gripper
        grips = np.clip(2 * (rows[:, -1] - opens) / (closes - opens) - 1, -1, 1)
        if self.scale:
            rows = self._bounded(rows[:, :6]) * np.repeat(self.scale, 3)
        try:
            turns = rotations_of(rows, self.rotation, self.key, _ROTATION_SLACK)
        except FieldError:
            raise self._misread(f"hold no rotation as {self.rotation}") from None
        moves = np.column_stack([rows[:, :3], turns.as_rotvec()])
        if self.kind == "absolute":
            targets = map(Pose, rows[:, :3], turns.as_quat())
            moves = np.array([np.concatenate(observed.offset_to(one)) for one in targets])
        if not self.scale:
            self._require_near(moves)
        return np.column_stack([moves, grips])

    def _bounded(self, deltas: np.ndarray) -> np.ndarray:
        """Only a path that is measured from the observed pose may go on past 1."""
        is_path = self.reference == "observed"
        if (most := np.abs(deltas[:1] if is_path else deltas).max()) > _MOST_DELTA:
            raise self._misread(f"reach {most:.3g}, where a delta lies between -1 and 1")
        return deltas if is_path else deltas.clip(-1, 1)

    def _require_near(self, moves: np.ndarray) -> None:
        """Another unit, frame or kind of action shows as a leap, mostly in the first step."""
        steps = moves[:, :3]
        if self.reference in (None, "observed"):
            steps = np.diff(steps, axis=0, prepend=0)
        lead_m, lead_rad = np.linalg.norm(steps, axis=1).max(), np.linalg.norm(moves[0, 3:])
        if lead_m > MAX_LEAD_M or lead_rad > MAX_LEAD_RAD:
            raise self._misread(f"leap by {lead_m:.2f} m and {lead_rad:.2f} rad in one step")

    def _misread(self, problem: str) -> InputError:
        return InputError(
            f"Read as {self.kind}, the policy's actions {problem}. Check their kind, rotation, "
            "unit and frame against policy.yaml."
        )
