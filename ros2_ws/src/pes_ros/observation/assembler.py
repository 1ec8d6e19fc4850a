"""Matches the rig's streams by stamp, and turns them into what a policy sees."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from pes_calibration.intrinsics import Intrinsics
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_models.robot.observation import Observation
from pes_ros.control.commands import Instant
from pes_ros.observation.lenses import CameraLens, scaled_lens
from pes_ros.observation.preprocessor import ImagePreprocessor
from pes_ros.observation.rgbd import image_stream
from pes_ros.observation.stamps import clock_fault
from pes_ros.observation.stream import Stream
from pes_ros.rig.schema import Rig

if TYPE_CHECKING:
    from pes_ros.observation.restored import RestoredCameras

LookAhead = Callable[[str, np.ndarray], None]
"""Takes a camera's name, and an image that the next sample is likely to have."""
_STATES_KEPT = 1000


@dataclass(frozen=True, eq=False)
class SyncedSample:
    """All sensors' values at one stamp. `frames` are whole, and `images` cropped and resized.

    `lenses` has the lens of each of the `frames` for which one is known.
    """

    stamp_s: float
    frames: dict[str, np.ndarray]
    images: dict[str, np.ndarray]
    pose: Pose
    gripper_width_m: float
    extras: dict[str, np.ndarray]
    lenses: dict[str, Intrinsics] = field(default_factory=dict)

    def observation(self, cameras: Sequence[str]) -> Observation:
        images = tuple(self.images[name] for name in cameras)
        return Observation(images, self.pose, self.gripper_width_m)


class Assembler:
    """Synchronises the rig's streams by stamp. It decodes only the messages that a sample uses."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        arm, gripper, timeouts = rig.arm, rig.gripper, rig.timeouts
        self._preprocessors = {camera.name: ImagePreprocessor(camera) for camera in rig.cameras}
        self.cameras = {camera.name: image_stream(camera, rig) for camera in rig.cameras}
        self.lenses = {camera.name: CameraLens(camera) for camera in rig.cameras}
        state = (rig, _STATES_KEPT, timeouts.state_s, arm.latency_s)
        self.poses: Stream[tuple[Pose, str]] = Stream(f"the robot state ({arm.pose_topic})", *state)
        self._joints: Stream[list[float]] = Stream(
            f"the arm's joints ({arm.joint_states_topic})", *state, one_sender=False
        )
        self._fingers: Stream[float] = Stream(
            f"the gripper joint '{gripper.joint}' ({gripper.joint_states_topic})",
            rig,
            _STATES_KEPT,
            timeouts.gripper_s,
            one_sender=False,
        )
        self.restore(None)

    def restore(self, restored: "RestoredCameras | None") -> None:
        """From now on, give these cameras' old views. The caller fills their `inputs`."""
        self.restored = restored
        for name, stream in restored.inputs.items() if restored else ():
            stream.share_color(self.cameras[name])
        needed = restored.required if restored else []
        self.images = list(dict.fromkeys([*self.cameras.values(), *needed]))
        self.streams: list[Stream[Any]] = [*self.images, self.poses, self._fingers]
        if self._rig.arm.joints:
            self.streams.append(self._joints)

    def add_image(self, camera: str, message: Any, stamp_s: float, now: Instant) -> None:
        self.cameras[camera].add(stamp_s, message, now)

    def add_pose(self, reported: Pose, frame: str, stamp_s: float, now: Instant) -> None:
        self.poses.add(stamp_s, (reported, frame), now)

    def add_joints(self, positions: dict[str, float], stamp_s: float, now: Instant) -> None:
        """Take joints by name, because drivers order them as they like and share the topic."""
        gripper, joints = self._rig.gripper, self._rig.arm.joints
        if gripper.joint in positions:
            self._fingers.add(stamp_s, positions[gripper.joint], now)
        if joints and all(name in positions for name in joints):
            self._joints.add(stamp_s, [positions[name] for name in joints], now)

    def missing(self) -> str | None:
        """Names a stream that has sent nothing yet."""
        for stream in self.streams:
            if not stream.count:
                return f"nothing has arrived from {stream.name}"
        return None

    def fault(self, now: Instant, listening_since_s: float = -math.inf) -> str | None:
        """Why a sample could not be trusted now."""
        if missing := self.missing():
            return missing
        for stream in self.streams:
            if fault := stream.watch.fault(now):
                return fault
        for stream in self.streams:
            listening = now.steady_s - listening_since_s > stream.timeout_s
            if listening and (fault := self._delay_fault(stream, now)):
                return fault
        return self._state_problem(self.poses.newest, self._fingers.newest)

    def sample(self, stamp_s: float) -> SyncedSample:
        """The message of each stream that is nearest to `stamp_s`, with its latency taken off."""
        frames, images, image_stamps = {}, {}, []
        for name in self.cameras:
            image_stamp_s, frames[name], images[name] = self._view(name, stamp_s)
            image_stamps.append(image_stamp_s)
        report, position = self.poses.nearest(stamp_s)[1], self._fingers.nearest(stamp_s)[1]
        if problem := self._state_problem(report, position):
            raise InputError(problem)
        extras = {"image_stamps_s": np.array(image_stamps)}
        if self._rig.arm.joints:
            extras["joint_positions"] = np.array(self._joints.nearest(stamp_s)[1])
        pose = self._rig.arm.frames.tool_from_report(report[0])
        width_m = self._rig.gripper.width_m(position)
        return SyncedSample(stamp_s, frames, images, pose, width_m, extras, self._known(frames))

    def newest_image(self, name: str) -> np.ndarray | None:
        """What a sample would have of that camera's last frame. A restored view needs others."""
        if self.restored and name in self.restored.old:
            return None
        return self._view(name, self.cameras[name].newest_s)[2]

    def tool_state(self) -> tuple[Pose, float] | None:
        """The newest pose and gripper width, if they are known and sound."""
        if not (self.poses.count and self._fingers.count):
            return None
        report, position = self.poses.newest, self._fingers.newest
        if self._state_problem(report, position):
            return None
        return self._rig.arm.frames.tool_from_report(report[0]), self._rig.gripper.width_m(position)

    def _view(self, name: str, stamp_s: float) -> tuple[float, np.ndarray, np.ndarray]:
        """A camera's stamp, frame and image."""
        stream, preprocessor, restored = (
            self.cameras[name],
            self._preprocessors[name],
            self.restored,
        )
        if restored and name in restored.old:
            pair = restored.pair(name, stamp_s)
            frame = restored.frame(name, pair)
            return pair.stamp_s, *preprocessor.of_restored(frame, restored.old[name].lens)
        image_stamp_s, message = stream.nearest(stamp_s)
        try:
            return image_stamp_s, *preprocessor(message)
        except InputError as error:
            raise InputError(f"{stream.name}: {error}") from None

    def _known(self, frames: dict[str, np.ndarray]) -> dict[str, Intrinsics]:
        lenses = {}
        for name, frame in frames.items():
            imitated = self._preprocessors[name].imitated_lens
            if not imitated and self.restored and name in self.restored.old:
                imitated = scaled_lens(self.restored.old[name].lens, *frame.shape[:2])
            with suppress(InputError):
                lenses[name] = imitated or self.lenses[name].of_frame(*frame.shape[:2])
        return lenses

    def _delay_fault(self, stream: Stream[Any], now: Instant) -> str | None:
        if fault := clock_fault(stream.name, stream.age_s, self._rig):
            return fault
        if now.steady_s - stream.received_s > stream.timeout_s:
            cause = ", as its driver repeats one stamp" if stream.watch.repeats else ""
            return f"{stream.name} went stale{cause}"
        # The gate ages an action by one stamp, which says nothing of a slower stream's.
        limit_s = self._rig.timeouts.action_age_s
        if stream not in self.images:
            limit_s = max(limit_s, stream.timeout_s)
        if stream.age_s > limit_s:
            return f"{stream.name} delivers {stream.age_s:.2f} s late, or its clock is off"
        return None

    def _state_problem(self, report: tuple[Pose, str], finger_position: float) -> str | None:
        if problem := self._rig.gripper.problem(finger_position):
            return f"{self._fingers.name} {problem}"
        return self._rig.arm.frames.problem(*report)
