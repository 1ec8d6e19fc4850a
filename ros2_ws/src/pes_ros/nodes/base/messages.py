"""Plain values to messages and back.

Every float field is filled here, through `float()`: rclpy silently corrupts an int or a NumPy
float32 that is put in one.
"""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from pydantic import TypeAdapter
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import String

from pes_calibration.intrinsics import Intrinsics
from pes_models.robot.geometry import Pose
from pes_ros.control.commands import Command
from pes_ros.message_fields import (  # noqa: F401 (nodes find the readers here)
    POSE_NAMES,
    command_of,
    joints_of,
    pose_of,
    stamp_of,
)

Value = TypeVar("Value")
_adapter: Callable[[type], TypeAdapter] = functools.cache(TypeAdapter)


def time_message(stamp_s: float) -> Time:
    """A stamp in seconds as a Time."""
    seconds = math.floor(stamp_s)
    return Time(sec=seconds, nanosec=min(round((stamp_s - seconds) * 1e9), 999_999_999))


def stamped(message: Value, stamp_s: float, frame: str = "") -> Value:
    """The same message, with its header filled in."""
    header = message.header  # type: ignore[attr-defined]
    header.stamp, header.frame_id = time_message(stamp_s), frame
    return message


def pose_message(pose: Pose, stamp_s: float, frame: str) -> PoseStamped:
    """A pose as a PoseStamped."""
    message = stamped(PoseStamped(), stamp_s, frame)
    point, turn = message.pose.position, message.pose.orientation
    point.x, point.y, point.z = map(float, pose.position)
    turn.x, turn.y, turn.z, turn.w = map(float, pose.quaternion)
    return message


def joints_message(positions: Mapping[str, float], stamp_s: float, frame: str = "") -> JointState:
    """Named positions as a JointState."""
    message = JointState(name=list(positions), position=[*map(float, positions.values())])
    return stamped(message, stamp_s, frame)


def command_message(command: Command) -> JointState:
    """A command as one JointState of named values, so that pose and gripper cannot come apart."""
    values = dict(zip(POSE_NAMES, command.pose.as_array(), strict=True))
    if command.closed is not None:
        values["gripper"] = 1.0 if command.closed else -1.0
    return joints_message(values, command.stamp_s, command.frame)


def image_message(rgb: np.ndarray, stamp_s: float, frame: str) -> Image:
    """An RGB array as an Image."""
    height, width, _ = rgb.shape
    message = Image(height=height, width=width, encoding="rgb8", step=3 * width)
    # Assigning to `data` would check every byte.
    message.data.frombytes(np.ascontiguousarray(rgb).reshape(-1).data)
    return stamped(message, stamp_s, frame)


def depth_message(depth_mm: np.ndarray, stamp_s: float, frame: str) -> Image:
    height, width = depth_mm.shape
    message = Image(height=height, width=width, encoding="16UC1", step=2 * width)
    message.data.frombytes(np.ascontiguousarray(depth_mm, "<u2").view(np.uint8).reshape(-1).data)
    return stamped(message, stamp_s, frame)


def lens_message(lens: Intrinsics) -> CameraInfo:
    info = camera_info_message(lens.matrix, lens.height, lens.width, tuple(lens.distortion))
    info.distortion_model = lens.model
    return info


def camera_info_message(
    matrix: np.ndarray, height: int, width: int, distortion: tuple[float, ...] = (0.0,) * 5
) -> CameraInfo:
    """A CameraInfo without a stamp. Make it once, and pass it through `stamped` for each frame."""
    return CameraInfo(
        height=height,
        width=width,
        distortion_model="plumb_bob",
        d=[*map(float, distortion)],
        k=[*map(float, matrix.flat)],
        r=[*map(float, np.eye(3).flat)],
        p=[*map(float, np.column_stack([matrix, np.zeros(3)]).flat)],
    )


def json_message(value: Any) -> String:
    """A dataclass as JSON in a String."""
    return String(data=_adapter(type(value)).dump_json(value).decode())


def json_of(message: String, kind: type[Value]) -> Value:
    """The dataclass in a String of JSON."""
    return _adapter(kind).validate_json(message.data)
