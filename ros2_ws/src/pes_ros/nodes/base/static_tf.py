"""Publishes the located cameras on tf, where tf2_msgs is installed."""

from importlib.util import find_spec

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node

from pes_models.robot.geometry import Pose
from pes_ros.nodes.base.messages import stamped
from pes_ros.nodes.base.qos import LATEST
from pes_ros.observation.located import Placed
from pes_ros.observation.transforms import static_topic
from pes_ros.rig.arm import Arm

VIEWER_FRAME = "pes_base"
"""The arm's base frame, under a name that one RViz configuration can use for every rig."""


class StaticTf:
    """The pip wheels of ROS 2 lack tf2_msgs. With those it publishes nothing."""

    def __init__(self, node: Node, arm: Arm) -> None:
        self._base_frame, self._namespace = arm.base_frame, node.get_namespace()
        self._publisher = None
        if find_spec("tf2_msgs"):
            from tf2_msgs.msg import TFMessage

            self._message = TFMessage
            self._publisher = node.create_publisher(TFMessage, static_topic(arm.pose_topic), LATEST)

    def publish(self, frames: dict[str, Placed]) -> None:
        if self._publisher:
            links = transforms(frames, self._base_frame, self._namespace)
            self._publisher.publish(self._message(transforms=links))


def transforms(
    frames: dict[str, Placed], base_frame: str, namespace: str
) -> list[TransformStamped]:
    """The frames' names begin with the namespace, as two rigs may share one tf."""

    def named(frame: str) -> str:
        return f"{namespace.strip('/')}/{frame}".lstrip("/")

    links = []
    for child, (parent, pose) in ({VIEWER_FRAME: Placed(None, Pose())} | frames).items():
        link = TransformStamped(child_frame_id=named(child))
        point, turn = link.transform.translation, link.transform.rotation
        point.x, point.y, point.z = map(float, pose.position)
        turn.x, turn.y, turn.z, turn.w = map(float, pose.quaternion)
        links.append(stamped(link, 0.0, named(parent) if parent else base_frame))
    return links
