"""The teleop node: `Joy` in; the dead-man, buttons and proposals out."""

import math
from typing import Any

from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Bool, String
from std_srvs.srv import Trigger

from pes_models.robot.geometry import Pose
from pes_ros import topics
from pes_ros.control.commands import Command, GateStatus
from pes_ros.control.teleop.keyboard import KEYBOARD_FRAME
from pes_ros.control.teleop.teleoperation import Teleoperation
from pes_ros.nodes.base import messages
from pes_ros.nodes.base.node import OK, WARN, RigNode
from pes_ros.nodes.base.pose_source import PoseSource
from pes_ros.nodes.base.qos import EVENTS, sensor_qos
from pes_ros.observation.poses import PoseReport
from pes_ros.timer import PeriodicTimer
from pes_ros.topics import Button

_IDLE_POLL_S = 1.0


class TeleopNode(RigNode):
    """Connects `Teleoperation` to the device's topic and to the gate."""

    def __init__(self) -> None:
        super().__init__("teleop")
        self._teleop = Teleoperation(self.rig, self)
        self._timer = PeriodicTimer(self.rig.actions.spec.period_s)
        self._state: PoseReport | None = None
        self._heard_s: float | None = None
        self._joy_stamp_s = self._answered_s = -math.inf
        self._deadman = self.create_publisher(Bool, topics.DEADMAN, EVENTS)
        self._buttons = self.create_publisher(String, topics.BUTTONS, EVENTS)
        self._halt = self.create_publisher(String, topics.GATE_HALT, EVENTS)
        self._proposals = self.create_publisher(JointState, topics.proposal_topic("teleop"), EVENTS)
        self._gate_clients = {
            name: self.create_client(Trigger, f"gate/{name}") for name in ("arm", "stop", "home")
        }
        self.create_subscription(
            Joy, self.rig.teleop.topic, self._on_joy, sensor_qos(self.lockstep)
        )
        if self.rig.simulated:
            self.create_subscription(Joy, topics.CONSOLE_JOY, self._on_console, EVENTS)
        self.subscribe_json(topics.GATE_STATUS, GateStatus, self._teleop.on_gate)
        self._report_silence()

    def poll(self) -> float:
        if self._heard_s is None:
            return _IDLE_POLL_S
        if self.lockstep:
            if self._state and self._turn_has_come(stamp_s := self.now().stamp_s) and self._tick():
                self._answered_s, self._joy_stamp_s = stamp_s, -math.inf
            return _IDLE_POLL_S
        if self._timer.due():
            self._tick()
            if self.now().steady_s - self._heard_s > _IDLE_POLL_S:
                self._report_silence()
        return self._timer.remaining_s()

    def close(self) -> None:
        self._teleop.abandon("teleop was shut down while driving")
        if self._heard_s is not None:
            self.tell_deadman(False)

    def measurements(self) -> dict[str, Any]:
        return {"driving": self._teleop.driving}

    def tell_deadman(self, held: bool) -> None:
        self._deadman.publish(Bool(data=held))

    def tell_button(self, button: Button) -> None:
        self._buttons.publish(String(data=button))

    def ask_gate(self, service: str) -> None:
        if self._gate_clients[service].service_is_ready():
            self._gate_clients[service].call_async(Trigger.Request())
        else:
            self.get_logger().warning(f"The gate does not offer gate/{service} yet.")

    def propose(self, pose: Pose, closed: bool | None) -> None:
        command = Command(pose, closed, self.now().stamp_s, self.rig.arm.base_frame)
        self._proposals.publish(messages.command_message(command))

    def release(self) -> None:
        self._proposals.publish(JointState())
        self._answered_s = -math.inf

    def halt(self, reason: str) -> None:
        self._halt.publish(String(data=reason))

    def _turn_has_come(self, stamp_s: float) -> bool:
        """In lockstep. A held target that predates the state may be from the last scene."""
        gate = self._teleop.gate
        informed = self._teleop.driving or gate.source or gate.state_stamp_s >= stamp_s
        return bool(informed) and self._answered_s < stamp_s <= self._joy_stamp_s

    def _tick(self) -> bool:
        if self._state is None or not self._proposals.get_subscription_count():
            return False
        frames, reported = self.rig.arm.frames, self._state.pose
        if problem := frames.problem(reported, self._state.frame):
            self._teleop.abandon(problem)
            return False
        return self._teleop.tick(frames.tool_from_report(reported), self.now().steady_s)

    def _report_silence(self) -> None:
        teleop = self.rig.teleop
        sender = (
            "`pes keyboard`" if teleop.device == "keyboard" else f"the {teleop.device}'s driver"
        )
        message = f"No Joy on {teleop.topic}. Start {sender}"
        message += ", or steer in the console" * self.rig.simulated
        self.report(WARN if self.rig.deadman else OK, message, log=self.rig.deadman)

    def _hear(self, message: Joy) -> float:
        if self._heard_s is None:
            # Subscribing only now spares an unused node the cost of every robot state.
            qos = sensor_qos(self.lockstep)
            PoseSource(self, self.rig.arm, self._on_pose, qos, self.rig.simulated)
        self._heard_s, self._joy_stamp_s = self.now().steady_s, messages.stamp_of(message)
        return self._heard_s

    def _on_console(self, message: Joy) -> None:
        self._teleop.on_console(message.axes, message.buttons, self._hear(message))

    def _on_joy(self, message: Joy) -> None:
        now_s = self._hear(message)
        self.report(OK, f"Reading {self.rig.teleop.topic}", log=not self.lockstep)
        keyboard = message.header.frame_id == KEYBOARD_FRAME
        self._teleop.on_joy(message.axes, message.buttons, now_s, keyboard)

    def _on_pose(self, report: PoseReport) -> None:
        self._state = report
        if self.lockstep:
            self.now(report.stamp_s)


NODE = TeleopNode
