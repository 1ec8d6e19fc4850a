"""Gathers frames and poses for `pes calibrate`. It only listens, so it cannot move the arm."""

import logging
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState

from pes_calibration.board.still_views import StillViews
from pes_calibration.intrinsics import Intrinsics, intrinsics_from
from pes_calibration.latency.motion import Clip, Series, thumbnail
from pes_models.errors import InputError
from pes_models.progress import Progress
from pes_models.robot.geometry import Pose
from pes_ros.nodes.base.messages import joints_of, pose_of, stamp_of
from pes_ros.nodes.base.pose_source import PoseSource
from pes_ros.nodes.base.qos import sensor_qos
from pes_ros.nodes.clients.remote import Remote
from pes_ros.observation.frames import decode_frame
from pes_ros.observation.lenses import info_fields
from pes_ros.observation.poses import PoseReport
from pes_ros.rig.arm import Arm, Gripper
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import Rig
from pes_ros.topics import GATE_PREVIEW

DISCOVERY_S = 15.0
_HINT_AFTER_S = 8.0
_SLOWEST_CLOCK = 5
_POSES_QUEUED = 500
_FRAMES_QUEUED = 10


class CalibrationFeed(Remote):
    """A client that collects calibration data. Callbacks only queue; slow work happens between."""

    _pose_source: PoseSource | None = None

    def lens(self, camera: RigCamera) -> Intrinsics:
        """The intrinsics that the camera's driver publishes."""
        heard = self._queue(CameraInfo, camera.info_topic, 1)
        if not self.wait(lambda: heard, DISCOVERY_S):
            raise InputError(
                f"Nothing arrived on {camera.info_topic}. Start the camera, or pass --intrinsics."
            )
        return intrinsics_from(info_fields(heard.pop()), camera.info_topic)

    def watch(
        self,
        camera: RigCamera,
        arm: Arm | None,
        picker: StillViews,
        enough: Callable[[], bool],
        timeout_s: float,
    ) -> None:
        """Feed the picker until `enough`, asked after each new view, or the timeout or Ctrl-C."""
        frames = self._frames(camera, 1)
        poses = self._poses(arm) if arm else deque()
        self._await({camera.image_topic: frames} | ({arm.pose_topic: poses} if arm else {}))
        look_at_s, hint_at_s = 0.0, time.monotonic() + _HINT_AFTER_S

        def finished() -> bool:
            nonlocal look_at_s, hint_at_s
            while arm and poses:
                picker.add_pose(_tool(arm, poses[0]), poses.popleft().stamp_s)
            if not frames or (began_s := time.monotonic()) < look_at_s:
                return False
            message = frames.pop()
            taken = picker.add_frame(decode_frame(message), stamp_of(message))
            # Half of the time is left for receiving, however slow the search for the board is.
            look_at_s = 2 * time.monotonic() - began_s
            if not taken and began_s > hint_at_s:
                logging.getLogger(__name__).warning("No new view: %s.", picker.hint)
            if taken or began_s > hint_at_s:
                hint_at_s = began_s + _HINT_AFTER_S
            return taken and enough()

        with suppress(KeyboardInterrupt):
            self.wait(finished, timeout_s)

    def clip(self, rig: Rig, seconds: float, progress: Progress) -> Clip:
        """That many seconds of the rig's streams, by their own stamps. Ctrl-C ends it early."""
        frames = {camera: self._frames(camera, _FRAMES_QUEUED) for camera in rig.cameras}
        poses = self._poses(rig.arm)
        # Not the arm's own topic: the gate would take a listener there for a controller.
        commands = self._queue(PoseStamped, GATE_PREVIEW, _POSES_QUEUED)
        joints = self._queue(JointState, rig.gripper.joint_states_topic, _POSES_QUEUED)
        required = {camera.image_topic: queue for camera, queue in frames.items()}
        self._await(required | {rig.arm.pose_topic: poses})
        measured: list[tuple[float, np.ndarray]] = []
        sent: list[tuple[float, np.ndarray]] = []
        widths: list[tuple[float, np.ndarray]] = []
        seen: dict[str, list[tuple[float, np.ndarray]]] = {camera.name: [] for camera in frames}
        streams: list[tuple[deque[Any], list[Any], Callable[[Any], np.ndarray]]] = [
            (commands, sent, lambda message: pose_of(message).as_array()),
            (joints, widths, lambda message: _width_m(rig.gripper, message)),
        ]
        for camera, queue in frames.items():
            streams.append((queue, seen[camera.name], lambda m: thumbnail(decode_frame(m))))

        def drain() -> bool:
            while poses:
                measured.append((poses[0].stamp_s, _tool(rig.arm, poses.popleft()).as_array()))
            for queue, values, convert in streams:
                while queue:
                    values.append((stamp_of(queue[0]), convert(queue.popleft())))
            done_s = min(abs(measured[-1][0] - measured[0][0]), seconds)
            progress("Move the arm back and forth", int(done_s), int(seconds))
            return done_s == seconds

        with suppress(KeyboardInterrupt):
            self.wait(drain, _SLOWEST_CLOCK * seconds)
        cameras = {name: _series(values) for name, values in seen.items()}
        return Clip(_with_widths(_series(measured), _series(widths)), _series(sent), cameras)

    def _poses(self, arm: Arm) -> deque[PoseReport]:
        queue: deque[PoseReport] = deque(maxlen=_POSES_QUEUED)
        qos = QoSProfile(depth=_POSES_QUEUED, reliability=sensor_qos(False).reliability)
        self._pose_source = PoseSource(self.node, arm, lambda report: queue.append(report), qos)
        return queue

    def _frames(self, camera: RigCamera, length: int) -> deque[Any]:
        kind = CompressedImage if camera.is_compressed else Image
        return self._queue(kind, camera.image_topic, length, camera.reliable)

    def _queue(self, kind: type, topic: str, length: int, reliable: bool = False) -> deque[Any]:
        queue: deque[Any] = deque(maxlen=length)
        qos = QoSProfile(depth=length, reliability=sensor_qos(False, reliable).reliability)
        self.node.create_subscription(kind, topic, lambda message: queue.append(message), qos)
        return queue

    def _await(self, queues: dict[str, deque[Any]]) -> None:
        if not self.wait(lambda: all(queues.values()), DISCOVERY_S):
            if problem := self._pose_source and self._pose_source.problem:
                raise InputError(f"{problem[0].upper()}{problem[1:]}.")
            silent = ", ".join(topic for topic, queue in queues.items() if not queue)
            raise InputError(
                f"Nothing arrived on {silent}. Start the drivers and `pes up record` first, and "
                "check ROS_DOMAIN_ID."
            )


def _tool(arm: Arm, report: PoseReport) -> Pose:
    if problem := arm.frames.problem(report.pose, report.frame):
        raise InputError(f"{arm.pose_topic}: {problem}.")
    return arm.frames.tool_from_report(report.pose)


def _width_m(gripper: Gripper, message: JointState) -> np.ndarray:
    """NaN from a driver that shares the topic but lacks the gripper's joint."""
    return np.array(gripper.width_m(joints_of(message).get(gripper.joint, np.nan)))


def _with_widths(poses: Series, widths: Series) -> Series:
    if not (known := np.isfinite(widths.values)).any():
        return poses
    widths = Series(widths.stamps_s[known], widths.values[known]).ordered()
    widths_m = np.interp(poses.stamps_s, widths.stamps_s, widths.values)
    return Series(poses.stamps_s, np.column_stack([poses.values, widths_m]))


def _series(entries: list[tuple[float, np.ndarray]]) -> Series:
    return Series(np.array([at_s for at_s, _ in entries]), np.array([one for _, one in entries]))
