"""The message types that bags are read and written with."""

import functools
from typing import Any

from pes_ros.observation.poses import BARE_POSE_TYPES, STAMPED_POSE_TYPES, TF

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
POSE = "geometry_msgs/msg/PoseStamped"
JOINTS = "sensor_msgs/msg/JointState"
TEXT = "std_msgs/msg/String"
BYTES = "std_msgs/msg/UInt8MultiArray"
IMAGES = (IMAGE, COMPRESSED_IMAGE)
SINGLE_POSES = (*STAMPED_POSE_TYPES, *BARE_POSE_TYPES)
POSES = (*SINGLE_POSES, TF)
STAMPED = (*IMAGES, *STAMPED_POSE_TYPES, JOINTS)
UNTIMED = (TEXT, BYTES)
READ = (*IMAGES, CAMERA_INFO, *POSES, JOINTS, *UNTIMED)
_MOST_PADDING = 12


@functools.cache
def typestore() -> Any:
    """The definitions of ROS 2's message types.

    These types are the same in every ROS 2 release, so a bag's own definitions are not run.
    """
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY)


def decode(data: bytes, kind: str) -> Any:
    """Deserialise a message. Raises ValueError for bytes that are no such message."""
    from rosbags.serde import SerdeError

    # Fast DDS's serialiser leaves up to 4 spare bytes for each empty array, which rosbags refuses.
    problems = []
    for padding in range(0, _MOST_PADDING + 1, 4):
        try:
            return typestore().deserialize_cdr(memoryview(data)[: len(data) - padding], kind)
        except SerdeError as error:
            problems.append(str(error))
    raise ValueError(problems[0])
