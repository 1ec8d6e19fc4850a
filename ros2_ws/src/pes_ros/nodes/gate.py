"""The gate node: the only publisher to the arm and the gripper."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped, WrenchStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, String

from pes_ros import topics
from pes_ros.control.commands import SHUTTING_DOWN, Command, GateStatus, Instant
from pes_ros.control.gate import Gate, Refusal
from pes_ros.control.stops.backlog import Backlog
from pes_ros.nodes.base import messages
from pes_ros.nodes.base.node import ERROR, OK, WARN, RigNode
from pes_ros.nodes.base.pose_source import PoseSource
from pes_ros.nodes.base.qos import EVENTS, LATEST, sensor_qos
from pes_ros.nodes.drivers.arm import open_arm
from pes_ros.nodes.drivers.gripper import open_gripper
from pes_ros.observation.poses import PoseReport
from pes_ros.timer import PeriodicTimer

_STATUS_PERIOD_S = 0.1
_LAST_WORDS = 10


class GateNode(RigNode):
    """Connects the `Gate` to its topics, its services and the drivers."""

    def __init__(self) -> None:
        super().__init__("gate")
        rig, sensor = self.rig, sensor_qos(self.lockstep)
        self._dry_run = self.setting("dry_run", False, "Send nothing to the arm or the gripper.")
        self._backlog = Backlog(self.after_waiting_messages)
        self._gate = Gate(rig, self._dry_run, self._backlog)
        self._arm_driver = None if self._dry_run else open_arm(self, self._gate, self._stop)
        self._drivers = (
            (open_gripper(self, self._gate, self._stop), self._arm_driver)
            if self._arm_driver
            else ()
        )
        self._output_timer = PeriodicTimer(1 / rig.arm.command_rate_hz)
        self._status_timer = PeriodicTimer(_STATUS_PERIOD_S)
        self._status: GateStatus | None = None
        self._status_publisher = self.create_publisher(String, topics.GATE_STATUS, LATEST)
        self._accepted = self.create_publisher(JointState, topics.GATE_COMMAND, EVENTS)
        self._preview = self.create_publisher(PoseStamped, topics.GATE_PREVIEW, 1)
        self._early: dict[str, Command] = {}
        self._answered_s = -math.inf

        self._poses = PoseSource(self, rig.arm, self._on_pose, sensor, rig.simulated)
        if rig.arm.wrench_topic:
            self.create_subscription(WrenchStamped, rig.arm.wrench_topic, self._on_wrench, sensor)
        self.create_subscription(Bool, topics.DEADMAN, self._on_deadman, EVENTS)
        self.create_subscription(String, topics.GATE_HALT, self._on_halt, EVENTS)
        for source in topics.SOURCES:
            receive = partial(self._on_proposal, source)
            self.create_subscription(JointState, topics.proposal_topic(source), receive, EVENTS)
        for name, action in {
            "arm": self._arm,
            "disarm": self._gate.disarm,
            "stop": lambda: self._stop(topics.OPERATOR_STOP),
            "home": lambda: self._gate.home(self.now()),
            "return": lambda: self._gate.home(self.now(), open_gripper=False),
            "jog_x": lambda: self._gate.jog(0, self.now()),
            "jog_y": lambda: self._gate.jog(1, self.now()),
            "jog_z": lambda: self._gate.jog(2, self.now()),
        }.items():
            self.create_trigger(name, partial(self._serve, action))

    def poll(self) -> float:
        if not self.rig.stands_in_for_operator:
            self._backlog.mark(self.now().steady_s)
        if self._arm_driver:
            self._arm_driver.poll()
        if self.lockstep:
            due = self._gate.on_route and self.now().stamp_s > self._answered_s
        else:
            due = self._output_timer.due()
        if due:
            self._send()
        self._publish_status()
        return (self._status_timer if self.lockstep else self._output_timer).remaining_s()

    def close(self) -> None:
        """Repeat the stop for a moment, so that it arrives before the process ends."""
        self._gate.stop(SHUTTING_DOWN, self.now())
        for _ in range(_LAST_WORDS if self._gate.mode == "stopped" else 0):
            self._send()
            time.sleep(0.005)
        self._status_publisher.publish(messages.json_message(self._gate.status(self.now())))

    def measurements(self) -> dict[str, Any]:
        gate = self._gate
        return {"mode": gate.mode, "dry_run": self._dry_run, "late_actions": gate.late_proposals}

    def _serve(self, action: Callable[[], None]) -> str:
        action()
        self._publish_status(always=True)
        return self._gate.reason

    def _arm(self) -> None:
        if self._gate.mode in ("holding", "driving"):
            return
        self._gate.require_taught()
        for driver in self._drivers:
            if obstacle := driver.obstacle():
                raise Refusal(obstacle)
        self._gate.arm(self.now())

    def _stop(self, reason: str) -> None:
        self._gate.stop(reason, self.now())
        self._send()

    def _on_halt(self, message: String) -> None:
        self._stop(message.data)

    def _on_pose(self, report: PoseReport) -> None:
        self._gate.inputs.on_state(*report, self.now(report.stamp_s))
        while self._early:
            self._propose(*self._early.popitem())

    def _on_wrench(self, message: WrenchStamped) -> None:
        force, torque = (
            math.hypot(v.x, v.y, v.z) for v in (message.wrench.force, message.wrench.torque)
        )
        self._gate.inputs.on_wrench(force, torque, self.now())

    def _on_deadman(self, message: Bool) -> None:
        self._end_motion_by(partial(self._gate.on_deadman, message.data))

    def _end_motion_by(self, event: Callable[[Instant], None]) -> None:
        """The pose that it latches is sent at once, so that not even a disarming can come first."""
        source = self._gate.source
        event(self.now())
        if self._gate.source != source and not self.lockstep:
            self._send()

    def _on_proposal(self, source: str, message: JointState) -> None:
        command = messages.command_of(message)
        if command is None:
            self._end_motion_by(partial(self._gate.release, source))
        elif self.lockstep and command.stamp_s > self.now().stamp_s:
            self._early[source] = command
        else:
            self._propose(source, command)

    def _propose(self, source: str, command: Command) -> None:
        if self.lockstep and command.stamp_s <= self._answered_s:
            return
        if self._gate.propose(source, command, self.now()):
            # Sent at once: waiting for the next tick would add to the latency.
            self._send()
            self._output_timer.restart()
            self._accepted.publish(messages.command_message(command))

    def _send(self) -> None:
        now = self.now()
        # In lockstep, one output stands for the whole period that is about to be simulated.
        ahead_s = self.rig.actions.spec.period_s if self.lockstep else 0.0
        output = self._gate.tick(Instant(now.steady_s + ahead_s, now.stamp_s + ahead_s))
        if output is None:
            return
        self._answered_s = now.stamp_s
        mode = self._gate.mode
        for driver in self._drivers:
            driver.send(replace(output, stamp_s=now.stamp_s))
            if self._gate.mode != mode:
                return  # The driver stopped the gate, whose latched pose must be the last word.
        if self._preview.get_subscription_count():
            self._preview.publish(messages.pose_message(output.pose, now.stamp_s, output.frame))

    def _publish_status(self, always: bool = False) -> None:
        gate, last, now = self._gate, self._status, self.now()
        state = (gate.mode, gate.reason, gate.epoch, gate.inputs.deadman_fault(now) is None)
        changed = last is None or state != (last.mode, last.reason, last.epoch, last.deadman_ok)
        if not (self._status_timer.due() or changed or always):
            return
        gate.inputs.no_state_cause = self._poses.problem
        self._status = gate.status(now)
        self._status_publisher.publish(messages.json_message(self._status))
        if gate.mode == "stopped":
            self.report(ERROR, f"Stopped: {gate.reason}")
        else:
            self.report(WARN if gate.mode == "disarmed" else OK, gate.reason, log=not self.lockstep)


NODE = GateNode
