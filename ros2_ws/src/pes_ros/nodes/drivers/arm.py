"""How the gate's pose reaches the arm's controller."""

import time
from collections.abc import Callable
from typing import Any

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.executors import SingleThreadedExecutor

from pes_ros.control.commands import Command
from pes_ros.control.driver_checks.controller_watch import ControllerWatch
from pes_ros.control.driver_checks.link_check import link_fault
from pes_ros.control.driver_checks.servo_watch import ServoWatch
from pes_ros.control.gate import Gate
from pes_ros.nodes.base.messages import pose_message
from pes_ros.nodes.base.node import RigNode
from pes_ros.nodes.base.qos import sensor_publisher_qos, sensor_qos
from pes_ros.nodes.drivers.controller_probe import ControllerProbe
from pes_ros.nodes.drivers.message_types import driver_types
from pes_ros.timer import PeriodicTimer

_SWITCH_TIMEOUT_S = 1.0
_DISCOVER_EVERY_S = 0.5


class PoseTopic:
    """The simulator, or any listener to a PoseStamped topic."""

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

    def poll(self) -> None:
        """Do the periodic work. Call it often, whether or not the gate is armed."""

    def send(self, command: Command) -> None:
        pose = self._arm.frames.command_from_tool(command.pose)
        self.publisher.publish(pose_message(pose, command.stamp_s, command.frame))


class Controller(PoseTopic):
    """A real arm's controller, which may be inactive, or move another link than is reported."""

    def __init__(self, node: RigNode, gate: Gate) -> None:
        super().__init__(node)
        self._gate = gate
        self._probe = ControllerProbe(node, node.rig)
        self._activity = ControllerWatch(self._arm, gate)
        self._discovery_timer = PeriodicTimer(_DISCOVER_EVERY_S)
        self._poll_timer = PeriodicTimer(1 / self._arm.command_rate_hz)

    def obstacle(self) -> str | None:
        self._probe.discover()
        obstacle = super().obstacle() or self._probe.report.fault(self._arm)
        # Without a pose the gate itself refuses, and says why.
        if obstacle is None and (tool := self._gate.inputs.fresh_pose(self._node.now())):
            link = self._probe.link_pose()
            self._gate.frames_checked = link is not None
            return link_fault(self._arm, tool, link)
        return obstacle

    def poll(self) -> None:
        # The gate polls after each message, of which a real arm sends over a thousand a second.
        if not self._poll_timer.due():
            return
        # Reading the graph is too slow to do between the commands of a moving arm.
        if self._gate.mode != "driving" and self._discovery_timer.due():
            self._probe.discover()
        self._probe.poll()
        now = self._node.now()
        if pose := self._activity.update(self._probe.report, now):
            self.send(Command(pose, None, now.stamp_s, self._arm.base_frame))


class MoveItServo(Controller):
    """MoveIt Servo, which ignores poses until it is switched to them, and may halt by itself."""

    def __init__(self, node: RigNode, gate: Gate, halt: Callable[[str], None]) -> None:
        setting, servo = "arm.controller: moveit_servo", node.rig.arm.servo_node
        status = driver_types("moveit_msgs.msg", setting, "ServoStatus").ServoStatus
        self._service = driver_types("moveit_msgs.srv", setting).ServoCommandType
        super().__init__(node, gate)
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


def open_arm(node: RigNode, gate: Gate, halt: Callable[[str], None]) -> PoseTopic:
    """The interface to the rig's arm controller."""
    if node.rig.arm.controller == "moveit_servo":
        return MoveItServo(node, gate, halt)
    return PoseTopic(node) if node.rig.simulated else Controller(node, gate)
