"""A rig's sensors in a bag, on one clock."""

from dataclasses import dataclass

from pes_ros.bags.clock.timing import Clock
from pes_ros.bags.joints import Joints, read_joints
from pes_ros.bags.poses import PoseTrack, read_poses
from pes_ros.bags.rig_topics import sensor_topics
from pes_ros.bags.storage.bag import Bag, Topic
from pes_ros.rig.schema import Rig


@dataclass(frozen=True, eq=False)
class Sensors:
    """A rig's sensors in a bag.

    `cameras` are by name. `joints` are the gripper's, and then the arm's if the rig has any.
    """

    cameras: dict[str, Topic]
    poses: PoseTrack
    joints: list[Joints]
    clock: Clock


def read_sensors(bag: Bag, rig: Rig, needed_cameras: list[str], remarks: list[str]) -> Sensors:
    """Read the sensors, but leave images on disk. A camera that is not needed may be missing."""
    topics, gripper = sensor_topics(bag, rig, needed_cameras), rig.gripper
    poses = read_poses(bag, topics.pose, rig, remarks)
    joints = [read_joints(bag, topics.gripper, [gripper.joint], "gripper.joint", gripper.problem)]
    if topics.joints:
        joints.append(read_joints(bag, topics.joints, rig.arm.joints, "arm.joints"))
    timed = [*poses.topics, *(one.topic for one in joints), *topics.cameras.values()]
    clock = Clock(timed, rig.timeouts, remarks)
    return Sensors(topics.cameras, poses.track(clock), joints, clock)
