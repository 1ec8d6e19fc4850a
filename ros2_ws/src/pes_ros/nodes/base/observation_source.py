"""Subscribes to the rig's cameras and robot state, and gives samples at the control rate."""

import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState

from pes_calibration.restore.snapshot import Snapshot
from pes_models.dataset.blank_frames import blank
from pes_models.errors import InputError
from pes_ros.nodes.base.messages import image_message, joints_of, stamp_of
from pes_ros.nodes.base.node import RigNode
from pes_ros.nodes.base.pose_source import PoseSource
from pes_ros.nodes.base.qos import sensor_qos
from pes_ros.nodes.base.rgbd_feed import RgbdFeed, SnapshotFeed
from pes_ros.observation.assembler import Assembler, LookAhead, SyncedSample
from pes_ros.observation.pacing import LockstepPacer, RealTimePacer
from pes_ros.observation.poses import PoseReport
from pes_ros.timer import PeriodicTimer

if TYPE_CHECKING:
    from pes_ros.observation.restored import RestoredCameras

_OWN_STALL_S = 0.1
_LOCKSTEP_PATIENCE_S = 10.0
_BLANK_CHECK_S = 1.0
_ASKED_LATELY_S = 2.0


class ObservationSource:
    """A node's subscriptions to the rig's sensors, with their assembler and pacer."""

    def __init__(self, node: RigNode) -> None:
        rig, state_qos = node.rig, sensor_qos(node.lockstep)
        self.assembler = Assembler(rig)
        self._node = node
        self.pacer = (
            LockstepPacer(self.assembler)
            if node.lockstep
            else RealTimePacer(self.assembler, rig.actions.spec.period_s)
        )
        self._awake_s = self._listening_since_s = time.monotonic()
        # The state comes first, as some executors serve subscriptions in this order.
        for topic in {rig.arm.joint_states_topic, rig.gripper.joint_states_topic}:
            node.create_subscription(JointState, topic, self._on_joints, state_qos)
        self._poses = PoseSource(node, rig.arm, self._on_pose, state_qos, rig.simulated)
        self._blank_timer = PeriodicTimer(_BLANK_CHECK_S)
        self._blank: dict[str, str | None] = {}
        self._previews = {}
        self._arrived: str | None = None
        self._snapshot_feed: SnapshotFeed | None = None
        self._snapshot_asked_s = 0.0
        self._restoring_feed: RgbdFeed | None = None
        self._behind: tuple[object, float] = (None, 0.0)
        for camera in rig.cameras:
            node.create_subscription(
                CompressedImage if camera.is_compressed else Image,
                camera.image_topic,
                partial(self._on_image, camera.name),
                sensor_qos(node.lockstep, camera.reliable),
            )
            add_info = self.assembler.lenses[camera.name].add_info
            node.create_subscription(CameraInfo, camera.info_topic, add_info, sensor_qos(False))
            self._previews[camera.name] = node.create_publisher(Image, camera.preview_topic, 1)

    def sample(self, not_before_s: float, ahead: LookAhead | None) -> SyncedSample | None:
        """The next tick's sample, if it is time for one. Until then, `ahead` gets its images."""
        arrived, self._arrived = self._arrived, None
        if time.monotonic() > self._snapshot_asked_s + _ASKED_LATELY_S:
            self.abandon_snapshot()
        while (stamp_s := self.pacer.next_stamp(self._wake())) is not None:
            if stamp_s >= not_before_s:
                sample = self.assembler.sample(stamp_s)
                self._show(sample)
                self._name_blank_cameras(sample)
                return sample
        cameras = self.assembler.cameras
        if ahead and arrived and self.pacer.is_near(time.monotonic(), cameras[arrived]):
            # A bad frame is the sample's to report, if it has that frame.
            with suppress(InputError):
                if (image := self.assembler.newest_image(arrived)) is not None:
                    ahead(arrived, image)
        return None

    def restore(self, restored: "RestoredCameras | None") -> None:
        """From now on, samples have these cameras' old views."""
        node = self._node
        if self._restoring_feed:
            self._restoring_feed.close()
        self.assembler.restore(restored)
        streams = restored.inputs.values() if restored else ()
        self._restoring_feed = RgbdFeed(node, streams, node.now, node.lockstep)

    def camera_snapshot(self) -> Snapshot | None:
        """The live frames with their depth and lenses, and the tool's pose. Ask until it comes.

        The first call starts listening, and the one that gives it stops. A camera without a usable
        frame or lens is left out, and it never comes if all are, or while a view is restored.
        """
        if self.assembler.restored:
            return None
        node, self._snapshot_asked_s = self._node, time.monotonic()
        if self._snapshot_feed is None:
            self._snapshot_feed = SnapshotFeed(node, node.rig, node.now)
        if not self._snapshot_feed.is_done:
            return None
        cameras = self._snapshot_feed.cameras()
        self.abandon_snapshot()
        pose, width_m = self.assembler.tool_state() or (None, None)
        return Snapshot(cameras, tool_pose=pose, gripper_width_m=width_m) if cameras else None

    def abandon_snapshot(self) -> None:
        if self._snapshot_feed:
            self._snapshot_feed.close()
        self._snapshot_feed = None

    def fault(self) -> str | None:
        if self._node.lockstep:
            return self.assembler.missing() or self._left_behind()
        self._wake()
        fault = self.assembler.fault(self._node.now(), self._listening_since_s)
        if fault and self.assembler.poses.name in fault:
            return self._poses.problem or fault
        return fault

    def measurements(self) -> dict[str, Any]:
        """Each camera's count of frames received, with the stamp of the last one counted."""
        values: dict[str, Any] = {}
        for name, stream in self.assembler.cameras.items():
            values |= {f"{name}.frames": stream.count, f"{name}.stamp_s": stream.newest_s}
        return values

    def _left_behind(self) -> str | None:
        """In lockstep no time passes, so depth that has stopped would be waited for for ever."""
        if not self.assembler.restored:
            return None
        last = min(self.assembler.images, key=lambda stream: stream.newest_s)
        behind = (last, last.newest_s) if last.newest_s < self.assembler.poses.newest_s else None
        if behind != self._behind[0]:
            self._behind = (behind, time.monotonic())
        stale = behind and time.monotonic() > self._behind[1] + _LOCKSTEP_PATIENCE_S
        return f"{last.name} went stale" if stale else None

    def _wake(self) -> float:
        """If this process was held up, the silence of the sensors says nothing about them."""
        now_s = time.monotonic()
        if now_s - self._awake_s > _OWN_STALL_S:
            self._listening_since_s = now_s
        self._awake_s = now_s
        return now_s

    def _show(self, sample: SyncedSample) -> None:
        for name, publisher in self._previews.items():
            if publisher.get_subscription_count():
                publisher.publish(image_message(sample.images[name], sample.stamp_s, name))

    def _name_blank_cameras(self, sample: SyncedSample) -> None:
        """A warning only: a wrist camera may go dark, and the camera monitor judges trials."""
        for name, image in sample.images.items() if self._blank_timer.due() else ():
            before, self._blank[name] = self._blank.get(name), blank(image)
            if self._blank[name] not in (None, before):
                self._node.get_logger().warning(
                    f"Camera '{name}' {self._blank[name]}. Check its lens cap and exposure"
                )

    def _on_image(self, camera: str, message: Any) -> None:
        stamp_s = stamp_of(message)
        self.assembler.add_image(camera, message, stamp_s, self._node.now(stamp_s))
        self._arrived = camera

    def _on_pose(self, report: PoseReport) -> None:
        self._wake()
        self.assembler.add_pose(*report, self._node.now(report.stamp_s))

    def _on_joints(self, message: JointState) -> None:
        stamp_s = stamp_of(message)
        self.assembler.add_joints(joints_of(message), stamp_s, self._node.now(stamp_s))
