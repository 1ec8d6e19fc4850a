"""Takes a snapshot of a running rig. It only listens, so it cannot move the arm."""

import time
from contextlib import closing

from sensor_msgs.msg import JointState

from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_models.errors import InputError
from pes_ros.control.commands import Instant
from pes_ros.nodes.base.messages import joints_of, stamp_of
from pes_ros.nodes.base.pose_source import PoseSource
from pes_ros.nodes.base.qos import sensor_qos
from pes_ros.nodes.base.rgbd_feed import SnapshotFeed
from pes_ros.nodes.clients.remote import Remote
from pes_ros.observation.assembler import Assembler
from pes_ros.observation.live_snapshot import STILL_FRAMES, arm_has_moved
from pes_ros.realsense.source import direct_snapshot
from pes_ros.rig.schema import Rig

_DISCOVERY_S = 3.0
_ATTEMPTS = 5
# Longer than a SnapshotFeed waits.
_LONGEST_S = 60.0


def take_snapshot(remote: Remote, rig: Rig) -> Snapshot:
    """A RealSense whose node is not running is opened here."""
    node, state = remote.node, _robot_state(remote, rig)

    def is_published(topic: str) -> bool:
        return node.count_publishers(node.resolve_topic_name(topic)) > 0

    topics = [camera.image_topic for camera in rig.cameras]
    remote.wait(lambda: state.tool_state() and all(map(is_published, topics)), _DISCOVERY_S)
    unstarted = [
        one for one in rig.cameras if (one.serial or one.file) and not is_published(one.image_topic)
    ]
    for _ in range(_ATTEMPTS):
        before = state.tool_state()
        cameras = {camera.name: direct_snapshot(camera, rig) for camera in unstarted}
        cameras |= _heard(remote, rig, set(cameras))
        after = state.tool_state()
        if not (before and after and arm_has_moved(before[0], after[0])):
            pose, width_m = after or (None, None)
            return Snapshot(
                {one.name: cameras[one.name] for one in rig.cameras}, True, pose, width_m
            )
    raise InputError("The arm keeps moving. Let it stand still, best at home, and try again.")


def _now(stamp_s: float = 0.0) -> Instant:
    return Instant(time.monotonic(), time.time())


def _robot_state(remote: Remote, rig: Rig) -> Assembler:
    state, qos = Assembler(rig), sensor_qos(lockstep=False)

    def add_joints(message: JointState) -> None:
        state.add_joints(joints_of(message), stamp_of(message), _now())

    remote.node.create_subscription(JointState, rig.gripper.joint_states_topic, add_joints, qos)
    PoseSource(remote.node, rig.arm, lambda pose: state.add_pose(*pose, _now()), qos, rig.simulated)
    return state


def _heard(remote: Remote, rig: Rig, but: set[str]) -> dict[str, CameraSnapshot]:
    wanted = [camera for camera in rig.cameras if camera.name not in but]
    # What waited while a camera was opened directly is handled first.
    remote.wait(lambda: False, 0.2 if but else 0.0)
    with closing(SnapshotFeed(remote.node, rig, _now, STILL_FRAMES, wanted)) as feed:
        remote.wait(lambda: feed.is_done, _LONGEST_S)
        cameras = feed.cameras()
    if feed.problems:
        raise InputError(" ".join(feed.problems.values()))
    return cameras
