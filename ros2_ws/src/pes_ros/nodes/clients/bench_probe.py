"""Starts the benchmark's trial, and writes down what the gate, policy and cameras then report."""

from functools import partial

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger

from pes_ros import topics
from pes_ros.control.commands import GateStatus
from pes_ros.loop_trace import LoopTrace
from pes_ros.nodes.base.messages import json_of, stamp_of
from pes_ros.nodes.base.qos import EVENTS, LATCHED
from pes_ros.nodes.clients.remote import Remote
from pes_ros.rig.schema import Rig
from pes_ros.topics import SessionStatus

_OUTPUTS_QUEUED = 5000
_ANY_CAMERA = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)


class BenchProbe:
    """The loop benchmark's listener. It takes no images or robot state, so it adds little load."""

    def __init__(self, remote: Remote, rig: Rig) -> None:
        self.trace = LoopTrace()
        self.gate = GateStatus()
        self._remote = remote
        self._session = remote.history("policy/status", SessionStatus)
        node = remote.node
        node.create_subscription(String, topics.GATE_STATUS, self._on_gate, LATCHED)
        node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._on_health, EVENTS)
        for camera in rig.cameras:
            self.trace.frames_s[camera.name], self.trace.received[camera.name] = [], []
            receive = partial(self._on_frame, camera.name)
            node.create_subscription(CameraInfo, camera.info_topic, receive, _ANY_CAMERA)
        # Not every executor tells when a message was sent, so none spins this topic's node.
        self._listener = rclpy.create_node("bench_probe", context=node.context)
        self._commands = self._listener.create_subscription(
            JointState, topics.GATE_COMMAND, lambda _: None, _OUTPUTS_QUEUED
        )
        self._timings = self._listener.create_subscription(
            JointState, topics.POLICY_TIMING, lambda _: None, _OUTPUTS_QUEUED
        )

    def listen(self, seconds: float) -> None:
        self._remote.wait(lambda: False, seconds)
        while taken := self._commands.handle.take_message(JointState, False):
            message, info = taken
            self.trace.outputs.append((info["source_timestamp"] / 1e9, stamp_of(message)))
        while taken := self._timings.handle.take_message(JointState, False):
            self.trace.ticks_s[stamp_of(taken[0])] = list(taken[0].position)

    def close(self) -> None:
        self._listener.destroy_node()

    @property
    def status(self) -> str:
        return self._session[-1].message if self._session else "the policy node is silent"

    def try_to_start(self) -> bool:
        """Arm and press start as far as the nodes are ready. True once all is running and heard."""
        if self._session and self._session[-1].phase == "waiting" and self.gate.state_stamp_s:
            service = "policy/confirm" if self.gate.ready else "gate/arm"
            self._remote.request(Trigger, service, Trigger.Request())
        trace = self.trace
        heard = (trace.outputs, *trace.frames_s.values(), *trace.received.values())
        return self.gate.source == "policy" and all(heard)

    def _on_gate(self, message: String) -> None:
        self.gate = json_of(message, GateStatus)

    def _on_frame(self, camera: str, message: CameraInfo) -> None:
        self.trace.frames_s[camera].append(stamp_of(message))

    def _on_health(self, message: DiagnosticArray) -> None:
        for status in message.status:
            values = {pair.key: pair.value for pair in status.values}
            for camera, counts in self.trace.received.items():
                if status.name == "/policy" and (frames := int(values.get(f"{camera}.frames", 0))):
                    counts.append((float(values[f"{camera}.stamp_s"]), frames))
