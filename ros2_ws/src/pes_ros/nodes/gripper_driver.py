"""How the gate's gripper command reaches the gripper."""

from collections.abc import Callable

from sensor_msgs.msg import JointState

from pes_ros.control.commands import Command
from pes_ros.nodes.base import RigNode
from pes_ros.nodes.messages import joints_message
from pes_ros.nodes.qos import sensor_publisher_qos


class GripperTopic:
    """A gripper that follows a JointState topic. A message without joints asks for no change."""

    def __init__(self, node: RigNode) -> None:
        self._gripper = node.rig.gripper
        self._publisher = node.create_publisher(
            JointState, self._gripper.command, sensor_publisher_qos(node.lockstep)
        )

    def obstacle(self) -> str | None:
        """Why the gate must not arm now."""
        if self._publisher.get_subscription_count() == 0:
            return f"no gripper listens on {self._publisher.topic_name}. Start its driver"
        return None

    def send(self, command: Command) -> None:
        gripper, closed = self._gripper, command.closed
        positions = {} if closed is None else {gripper.joint: gripper.command_position(closed)}
        message = joints_message(positions, command.stamp_s)
        message.effort = [float(gripper.force_n)] * len(positions)
        self._publisher.publish(message)


def open_gripper(node: RigNode, halt: Callable[[str], None]) -> GripperTopic:
    return GripperTopic(node)
