"""Whether commanding the reported pose would leave the arm where it is."""

import math

from pes_models.robot.geometry import Pose
from pes_ros.rig.arm import Arm

_SAME_M = 0.002
_SAME_RAD = 0.01


def commanded_link(arm: Arm) -> str | None:
    """The tf frame that the controller moves, where it is known."""
    if arm.commanded_link is None and is_pendant_tcp(arm):
        prefix, found, _ = arm.base_frame.rpartition("base")
        return f"{prefix if found else ''}tool0"
    return arm.commanded_link


def link_fault(arm: Arm, tool: Pose, link_from_tf: Pose | None) -> str | None:
    """Why arming would move the arm: the command for `tool` is not where the commanded link is."""
    name, link = commanded_link(arm), link_from_tf
    if name is None and arm.pose_topic == arm.target_topic.replace("target_frame", "current_pose"):
        # FZI reports the very link that it moves.
        name, link = "the controller's link", arm.frames.report_from_tool(tool)
    if name is None:
        return None
    if link is None:
        return (
            f"tf has no way from {arm.base_frame} to {name}, so the arm's frames cannot be "
            "checked. Start the driver's robot_state_publisher, or correct arm.commanded_link"
        )
    command = arm.frames.command_from_tool(tool)
    off_m, off_rad = command.distance_m(link), command.angle_rad(link)
    if off_m <= _SAME_M and off_rad <= _SAME_RAD:
        return None
    pendant = "set the pendant's TCP to zero and give the driver the arm's calibration, or else "
    return (
        f"arming would move the arm by {off_m * 1000:.0f} mm and {math.degrees(off_rad):.1f} "
        f"degrees, as the pose on {arm.pose_topic} does not agree with {name}. If the arm stands "
        f"still, {pendant if is_pendant_tcp(arm) else ''}correct arm.measured_to_tool and "
        "arm.commanded_to_tool"
    )


def is_pendant_tcp(arm: Arm) -> bool:
    """Whether the reported pose is the TCP that is set on a UR's pendant."""
    return arm.pose_topic.endswith("tcp_pose_broadcaster/pose")
