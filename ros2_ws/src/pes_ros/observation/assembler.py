"""Matches the rig's streams by stamp, and turns them into what a policy sees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pes_models.errors import InputError
from pes_models.geometry import Pose
from pes_models.observation import Observation
from pes_ros.control.commands import Instant
from pes_ros.control.vitals import clock_fault
from pes_ros.observation.frames import decode_frame
from pes_ros.observation.stream import Stream
from pes_ros.rig.schema import Rig

_FRAMES_KEPT = 16
_STATES_KEPT = 1000


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The rig at one instant. `frames` are the cameras' own, `images` cropped and resized."""

    stamp_s: float
    frames: dict[str, np.ndarray]
    images: dict[str, np.ndarray]
    pose: Pose
    gripper_width_m: float
    extras: dict[str, np.ndarray]

    def observation(self, cameras: Sequence[str]) -> Observation:
        images = tuple(self.images[name] for name in cameras)
        return Observation(images, self.pose, self.gripper_width_m)


class Assembler:
    """Messages are kept as they came. Only those that a snapshot uses are decoded."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.cameras: dict[str, Stream[Any]] = {
            camera.name: Stream(f"camera '{camera.name}' ({camera.image_topic})", _FRAMES_KEPT)
            for camera in rig.cameras
        }
        gripper = rig.gripper
        self.poses: Stream[tuple[Pose, str]] = Stream(
            f"the robot state ({rig.arm.pose_topic})", _STATES_KEPT
        )
        self._widths: Stream[float] = Stream(
            f"the gripper joint '{gripper.joint}' ({gripper.joint_states_topic})", _STATES_KEPT
        )
        self._joints: Stream[list[float]] = Stream(
            f"the arm's joints ({rig.arm.joint_states_topic})", _STATES_KEPT
        )
        self.streams: list[Stream[Any]] = [*self.cameras.values(), self.poses, self._widths]
        if rig.arm.joints:
            self.streams.append(self._joints)

    def add_image(self, camera: str, message: Any, stamp_s: float, now: Instant) -> None:
        self.cameras[camera].add(stamp_s, message, now.steady_s, now.stamp_s - stamp_s)

    def add_pose(self, reported: Pose, frame: str, stamp_s: float, now: Instant) -> None:
        self.poses.add(stamp_s, (reported, frame), now.steady_s, now.stamp_s - stamp_s)

    def add_joints(self, positions: dict[str, float], stamp_s: float, now: Instant) -> None:
        """Joints are read by name, because drivers order them as they like and share the topic."""
        gripper, joints = self._rig.gripper, self._rig.arm.joints
        arrival = (now.steady_s, now.stamp_s - stamp_s)
        if gripper.joint in positions:
            self._widths.add(stamp_s, gripper.width_m(positions[gripper.joint]), *arrival)
        if joints and all(name in positions for name in joints):
            self._joints.add(stamp_s, [positions[name] for name in joints], *arrival)

    def missing(self) -> str | None:
        """Names a stream that has sent nothing yet."""
        silent = (stream for stream in self.streams if stream.newest_s == -math.inf)
        return next((f"nothing has arrived from {stream.name}" for stream in silent), None)

    def fault(self, now: Instant, listening_since_s: float = -math.inf) -> str | None:
        """Why a snapshot could not be trusted now."""
        if missing := self.missing():
            return missing
        timeouts = self._rig.timeouts
        for stream in self.streams:
            limit_s = timeouts.camera_s if stream in self.cameras.values() else timeouts.state_s
            if stream is self._widths:
                limit_s = timeouts.gripper_s
            if now.steady_s - max(stream.received_s, listening_since_s) > limit_s:
                return f"{stream.name} went stale"
            if now.steady_s - listening_since_s > limit_s and (
                fault := clock_fault(stream.name, stream.age_s, self._rig)
            ):
                return fault
        return None

    def snapshot(self, stamp_s: float) -> Snapshot:
        """The message of each stream that is nearest to `stamp_s`."""
        frames, images, image_stamps = {}, {}, []
        for camera in self._rig.cameras:
            image_stamp_s, message = self.cameras[camera.name].nearest(stamp_s)
            try:
                frames[camera.name] = decode_frame(message)
            except InputError as error:
                raise InputError(f"{self.cameras[camera.name].name}: {error}") from None
            images[camera.name] = camera.input.prepare(frames[camera.name])
            image_stamps.append(image_stamp_s)
        reported, frame = self.poses.nearest(stamp_s)[1]
        width_m = self._widths.nearest(stamp_s)[1]
        if problem := self._rig.arm.frames.problem(reported, frame):
            raise InputError(problem)
        if not math.isfinite(width_m):
            raise InputError(f"{self._widths.name} is not a finite number")
        extras = {"image_stamps_s": np.array(image_stamps)}
        if self._rig.arm.joints:
            extras["joint_positions"] = np.array(self._joints.nearest(stamp_s)[1])
        pose = self._rig.arm.frames.tool_from_report(reported)
        return Snapshot(stamp_s, frames, images, pose, width_m, extras)
