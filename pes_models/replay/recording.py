"""The episode that a replay produces."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pes_models.dataset.episode import GRIPPER_COMMAND, INTERVENTION, Episode, ReplayLog, Setup
from pes_models.dataset.split import HELD_OUT
from pes_models.replay.controller import ReplayCommand
from pes_models.robot.geometry import Pose


class ReplayRecording:
    """Collects one frame per source step. `setup` is the source's, with the new cameras."""

    def __init__(self, source: Episode, setup: Setup) -> None:
        source.setup.actions.require_same(setup.actions, "the source episode", "this replay")
        self.source = source
        self.setup = setup
        self._images: list[Mapping[str, np.ndarray]] = []
        self._values: list[Mapping[str, ArrayLike]] = []
        self._extras: list[Mapping[str, ArrayLike]] = []

    def __len__(self) -> int:
        return len(self._values)

    def add(
        self,
        command: ReplayCommand,
        images: Mapping[str, np.ndarray],
        stamp_s: float,
        pose: Pose,
        gripper_width_m: float,
        extras: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Keep a tick for which `command.capture` is set. `images` are prepared, by camera name."""
        if command.capture != len(self):
            raise ValueError(f"Expected the frame for step {len(self)}, not {command.capture}.")
        recorded = Pose.from_array(self.source.pose[len(self)])
        self._images.append({name: images[name] for name in self.setup.camera_names})
        self._extras.append(extras or {})
        self._values.append(
            {
                "stamps_s": stamp_s,
                "pose": pose.as_array(),
                "gripper_width_m": gripper_width_m,
                "target": command.target.as_array(),
                "position_error_m": pose.distance_m(recorded),
                "rotation_error_rad": pose.angle_rad(recorded),
            }
        )

    def episode(self, success: bool | None = None, failure: str | None = None) -> Episode | None:
        """The frames so far, with the source's labels and scene. None if there is no frame.

        `failure` is `Replay.failure` or the operator's reason to reject it. A replay also counts
        as failed if it is incomplete, or if `success` is False where the source succeeded.
        """
        source, steps = self.source, len(self)
        if steps == 0:
            return None
        if not failure and steps < len(source):
            failure = f"The replay stopped after {steps} of {len(source)} steps."
        if not failure and source.success and success is not None and not success:
            failure = "The source achieved the task, and the replay did not."
        if source.success is False or source.cut_short:
            # Nobody judges a replay on hardware, and training would then imitate the failure.
            success = False
        values = _stacked(self._values)
        log = ReplayLog(
            source.source_id,
            np.arange(steps),
            values.pop("position_error_m"),
            values.pop("rotation_error_rad"),
            failure or None,
        )
        if source.replay:
            # Errors are from the first source, whose poses are not at hand: their sum is a bound.
            log = replace(
                log,
                position_error_m=log.position_error_m + source.replay.position_error_m[:steps],
                rotation_error_rad=log.rotation_error_rad
                + source.replay.rotation_error_rad[:steps],
                failure=log.failure or source.replay.failure,
            )
        extras = _stacked(self._extras)
        for name in source.extras.keys() & {GRIPPER_COMMAND, HELD_OUT, INTERVENTION}:
            extras[name] = source.extras[name][:steps]
        return Episode(
            setup=self.setup,
            images=_stacked(self._images),
            stamps_s=values["stamps_s"],
            pose=values["pose"],
            gripper_width_m=values["gripper_width_m"],
            target=values["target"],
            action=source.action[:steps],
            success=success,
            scene=source.scene,
            replay=log,
            extras=extras,
        )


def _stacked(rows: Sequence[Mapping[str, ArrayLike]]) -> dict[str, np.ndarray]:
    """One array (T, ...) for each name that every row has."""
    names = [name for name in rows[0] if all(name in row for row in rows)]
    return {name: np.array([row[name] for row in rows]) for name in names}
