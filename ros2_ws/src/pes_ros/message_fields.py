"""Plain values from messages. They are read by field name, so bag readers' messages work too."""

import math
from typing import Any

from pes_models.robot.geometry import Pose
from pes_ros.control.commands import Command

POSE_NAMES = ("x", "y", "z", "qx", "qy", "qz", "qw")


def stamp_of(message: Any) -> float:
    """A message's stamp in seconds."""
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def pose_of(message: Any) -> Pose:
    """The pose in a Pose or a Transform, or in a message that wraps one, such as an Odometry."""
    while inner := getattr(message, "pose", None) or getattr(message, "transform", None):
        message = inner
    if hasattr(message, "translation"):
        point, turn = message.translation, message.rotation
    else:
        point, turn = message.position, message.orientation
    return Pose.from_array((point.x, point.y, point.z, turn.x, turn.y, turn.z, turn.w))


def frame_name(frame_id: str) -> str:
    """A frame's name without the leading slash of ROS 1, which tf2 drops too."""
    return frame_id.removeprefix("/")


def joints_of(message: Any) -> dict[str, float]:
    """A JointState's positions by name."""
    return dict(zip(message.name, message.position, strict=False))


def command_of(message: Any) -> Command | None:
    """The command in a proposal.

    None for an empty message, with which a source lets go. A gap in it makes the pose NaN.
    """
    if not message.name:
        return None
    values = joints_of(message)
    gripper = values.get("gripper")
    if gripper is not None and not math.isfinite(gripper):
        values.clear()
    pose = Pose.from_array([values.get(name, math.nan) for name in POSE_NAMES])
    closed = None if gripper is None else bool(gripper > 0)
    return Command(pose, closed, stamp_of(message), message.header.frame_id)
