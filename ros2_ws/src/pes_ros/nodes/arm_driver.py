"""How the gate's pose reaches the arm's controller."""

import time
from collections.abc import Callable
from typing import Any

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.executors import SingleThreadedExecutor

from pes_ros.control.commands import Command
from pes_ros.control.servo_watch import ServoWatch
from pes_ros.nodes.base import RigNode
from pes_ros.nodes.driver_types import driver_types
from pes_ros.nodes.messages import pose_message
from pes_ros.nodes.qos import sensor_publisher_qos, sensor_qos

_SWITCH_TIMEOUT_S = 1.0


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


class MoveItServo(PoseTopic):
    """Servo ignores poses until it is switched to them, and halts of its own accord."""

    def __init__(self, node: RigNode, halt: Callable[[str], None]) -> None:
        setting, servo = "arm.controller: moveit_servo", node.rig.arm.servo_node
        status = driver_types("moveit_msgs.msg", setting).ServoStatus
        self._service = driver_types("moveit_msgs.srv", setting).ServoCommandType
        super().__init__(node)
        self._halt = halt
        self._watch = ServoWatch(node.rig)
        node.create_subscription(status, f"{servo}/status", self._on_status, sensor_qos(False))
        # Arming waits for the answer inside a callback, so the client needs an executor of its own.
        caller = rclpy.create_node(
            f"{node.get_name()}_servo_client",
            namespace=node.get_namespace(),
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._switch = caller.create_client(self._service, f"{servo}/switch_command_type")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(caller)

    def obstacle(self) -> str | None:
        """Why the gate must not arm now. If nothing else stands in the way, Servo is switched."""
        return super().obstacle() or self._watch.silence(time.monotonic()) or self._take_poses()

    def send(self, command: Command) -> None:
        # A halt sends the pose that it latches, which this older command must not follow.
        if fault := self._watch.on_command(time.monotonic()):
            self._halt(fault)
        else:
            super().send(command)

    def _take_poses(self) -> str | None:
        request = self._service.Request(command_type=self._service.Request.POSE)
        answer = self._switch.call_async(request)
        self._executor.spin_until_future_complete(answer, _SWITCH_TIMEOUT_S)
        if not (answer.done() and answer.result().success):
            self._switch.remove_pending_request(answer)
            return f"{self._switch.srv_name} did not switch Servo to pose commands. See its log"
        self._watch.rearm()
        return None

    def _on_status(self, message: Any) -> None:
        self._watch.on_status(message.code, message.message, time.monotonic())


def open_arm(node: RigNode, halt: Callable[[str], None]) -> PoseTopic:
    servo = node.rig.arm.controller == "moveit_servo"
    return MoveItServo(node, halt) if servo else PoseTopic(node)
