"""Fills any message that holds a pose."""

from types import SimpleNamespace


def fill_pose(message, pose, stamp_s, frame="base_link", child=""):
    if hasattr(message, "header"):
        stamp, message.header.frame_id = message.header.stamp, frame
        stamp.sec, stamp.nanosec = int(stamp_s), round(stamp_s % 1 * 1e9)
    if hasattr(message, "child_frame_id"):
        message.child_frame_id = child
    inner = message
    for name in ("pose", "pose", "transform"):
        inner = getattr(inner, name, inner)
    names = (
        ("position", "orientation") if hasattr(inner, "position") else ("translation", "rotation")
    )
    point, turn = (getattr(inner, name) for name in names)
    point.x, point.y, point.z = map(float, pose.position)
    turn.x, turn.y, turn.z, turn.w = map(float, pose.quaternion)
    return message


def transforms(stamp_s, *links):
    """The content of a TFMessage, which the wheels lack. Links are (parent, child, pose)."""
    from geometry_msgs.msg import TransformStamped

    return SimpleNamespace(
        transforms=[
            fill_pose(TransformStamped(), pose, stamp_s, parent, child)
            for parent, child, pose in links
        ]
    )
