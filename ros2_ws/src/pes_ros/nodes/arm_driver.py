"""How the gate's pose reaches the arm's controller."""

from collections.abc import Callable

from geometry_msgs.msg import PoseStamped

from pes_ros.control.commands import Command
from pes_ros.nodes.base import RigNode
from pes_ros.nodes.messages import pose_message
from pes_ros.nodes.qos import sensor_publisher_qos


class PoseTopic:
    """A controller that follows a PoseStamped topic."""

    def __init__(self, node: RigNode) -> None:
        self._node = node
        self._arm = node.rig.arm
        self.publisher = node.create_publisher(
            PoseStamped, self._arm.target_topic, sensor_publisher_qos(node.lockstep)
        )

    def obstacle(self) -> str | None:
        """Why the gate must not arm now."""
        topic = self.publisher.topic_name
        if self._node.count_publishers(topic) > 1:
            return f"another node also publishes to {topic}. Stop it first"
        if self.publisher.get_subscription_count() == 0:
            return f"no controller listens on {topic}. Start the arm's driver"
        return None

    def send(self, command: Command) -> None:
        pose = self._arm.frames.command_from_tool(command.pose)
        self.publisher.publish(pose_message(pose, command.stamp_s, command.frame))


def open_arm(node: RigNode, halt: Callable[[str], None]) -> PoseTopic:
    return PoseTopic(node)
