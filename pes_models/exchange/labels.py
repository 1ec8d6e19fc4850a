"""Turns another tool's actions into labels and targets in the action convention."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pes_models.exchange.importer import FieldError
from pes_models.exchange.rotations import poses_of, rotations_of
from pes_models.robot.actions import ActionSpec, gripper_closes
from pes_models.robot.geometry import Pose

if TYPE_CHECKING:
    from scipy.spatial.transform import Rotation

KINDS = ("delta", "metric", "absolute", "motion")
MAX_LEAD_M = 0.2
MAX_LEAD_RAD = 1.0
_TARGET_LEAD_SHARE = 0.1


@dataclass(frozen=True)
class Labeller:
    """Makes labels of the array `key`, whose last column is always the gripper's command.

    Attributes:
        kind: `delta` is in units of the scale, `metric` in metres and radians, and `absolute` is
            a target pose. `motion` ignores the other columns, and labels the measured motion.
        gripper: The commands that open and that close.
        rotation: How the rotation of an absolute target, or of a metric change, is written.
        keeps_orientation: Whether a delta that does not turn keeps the last target's
            orientation, as in robosuite 1.4, and not the measured one.
    """

    key: str
    kind: str
    spec: ActionSpec
    gripper: tuple[float, float] = (-1.0, 1.0)
    rotation: str = "rotvec"
    keeps_orientation: bool = False

    def closed(self, actions: np.ndarray) -> np.ndarray:
        """(T,) whether the gripper is told to be closed."""
        opens, closes = self.gripper
        states = [False]
        for value in 2 * (actions[:, -1] - opens) / (closes - opens) - 1:
            states.append(gripper_closes(value, states[-1]))
        return np.array(states[1:])

    def turns(self, actions: np.ndarray) -> Rotation:
        """The orientations or the changes of orientation that are asked for."""
        scale = self.spec.rotation_scale_rad if self.kind == "delta" else 1.0
        return rotations_of(scale * actions, self.rotation, self.key)

    def label(
        self, actions: np.ndarray, pose: np.ndarray, base_m: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The targets (T, 7), and the labels (T, 7) before they are clipped to [-1, 1].

        `base_m` (3,) is where the base is in the frame of absolute actions.
        """
        measured = [Pose.from_array(row) for row in pose]
        scale = np.repeat([self.spec.position_scale_m, self.spec.rotation_scale_rad], 3)
        if self.kind in ("delta", "metric"):
            self._require_changes(actions[:, :3], pose[:, :3] + base_m)
            turns = (
                actions[:, 3:6] if self.rotation == "rotvec" else self.turns(actions).as_rotvec()
            )
            deltas = np.column_stack([actions[:, :3], turns]) / (
                scale if self.kind == "metric" else 1
            )
            targets = self._add_up(deltas, measured)
        else:
            if self.kind == "motion":
                targets = [*measured[1:], measured[-1]]
            else:
                targets = self._goals(actions, base_m)
                self._require_near(targets, measured)
            origins = measured if self.spec.reference == "measured" else [measured[0], *targets]
            pairs = zip(origins, targets, strict=False)
            deltas = np.array([np.concatenate(one.offset_to(goal)) for one, goal in pairs]) / scale
        labels = np.column_stack([deltas, np.where(self.closed(actions), 1.0, -1.0)])
        return np.array([target.as_array() for target in targets]), labels

    def _require_changes(self, commands: np.ndarray, positions_m: np.ndarray) -> None:
        """Converters to absolute actions often leave the controller's settings as they were."""
        lead_m, reach_m = np.linalg.norm([commands - positions_m, positions_m], axis=2)
        if np.median(lead_m) < _TARGET_LEAD_SHARE * np.median(reach_m):
            raise FieldError(
                self.key,
                "follows the tool's position, so it holds targets and not changes. "
                "Give --actions absolute",
            )

    def _add_up(self, deltas: np.ndarray, measured: list[Pose]) -> list[Pose]:
        targets = [measured[0]]
        for delta, pose in zip(deltas, measured, strict=True):
            asked = self.spec.target(delta, pose, targets[-1])
            keeps = self.keeps_orientation and not delta[3:].any()
            targets.append(Pose(asked.position, targets[-1].quaternion) if keeps else asked)
        return targets[1:]

    def _goals(self, actions: np.ndarray, base_m: np.ndarray) -> list[Pose]:
        rows = poses_of(actions, self.rotation, self.key) - np.pad(base_m, (0, 4))
        return [Pose.from_array(row) for row in rows]

    def _require_near(self, targets: list[Pose], measured: list[Pose]) -> None:
        leads = [(a.distance_m(b), a.angle_rad(b)) for a, b in zip(targets, measured, strict=True)]
        lead_m, lead_rad = np.median(leads, axis=0)
        if lead_m > MAX_LEAD_M or lead_rad > MAX_LEAD_RAD:
            raise FieldError(
                self.key,
                f"lies {lead_m:.2f} m and {lead_rad:.2f} rad from the measured pose, so it is no "
                "absolute target. Correct --actions or --rotation, or use --actions motion",
            )
