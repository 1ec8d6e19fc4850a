"""What the console shows of a graph: its JSON topics, its nodes' health, and the tool."""

import json
import time
from contextlib import suppress
from functools import partial
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import String

from pes_models.errors import InputError
from pes_ros import topics
from pes_ros.console_pipe import Message
from pes_ros.nodes.base.pose_source import PoseSource
from pes_ros.nodes.base.qos import LATCHED
from pes_ros.observation.poses import PoseReport
from pes_ros.rig.schema import Rig

WATCHED = {
    "gate": topics.GATE_STATUS,
    "recorder": "recorder/status",
    "replay": "replay/status",
    "policy": "policy/status",
    "scene": topics.SCENE_STATUS,
    "verdict": topics.CAMERA_VERDICT,
    "restoration": topics.RESTORATION,
    "guide": topics.GUIDE_STATUS,
    "views": topics.SIM_VIEWS,
}
"""Latched JSON topics. The newest value of each is in the console's state, under its key."""
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""No publisher waits for such a subscriber, or sends it anything twice."""
SILENT_S = 5.0
_GATE_SILENT_S = 2.0
_LOOKS_FOR_S = 3.0
_MOST_POSES = 20
# These are large, or change all the time.
_LEFT_OUT = ("state_stamp_s", "scene")
_LEVELS = {DiagnosticStatus.OK: "ok", DiagnosticStatus.WARN: "warn"}


class Watch:
    """Listens to a scenario. The robot's state is only sampled, and only for a viewer."""

    def __init__(self, node: Node, rig: Rig, scenario: dict[str, Any]) -> None:
        self._node, self._rig = node, rig
        self._values: dict[str, Any] = dict.fromkeys(WATCHED)
        self._heard_s: dict[str, float] = {}
        self._health: dict[str, tuple[float, DiagnosticStatus]] = {}
        self._tool: list[float] | None = None
        self._looked_s = self._tool_s = 0.0
        for key, topic in WATCHED.items():
            node.create_subscription(String, topic, partial(self._on_json, key), LATCHED)
        node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics, 50)
        # Spun apart, so that a state at 1 kHz costs no more than one at 20 Hz.
        self._sampler = rclpy.create_node(
            f"{node.get_name()}_tool",
            context=node.context,
            namespace=node.get_namespace(),
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._sampling = SingleThreadedExecutor(context=node.context)
        self._sampling.add_node(self._sampler)
        # The gate says what is wrong with a state that cannot be read.
        with suppress(InputError):
            if scenario["has_gate"]:
                PoseSource(self._sampler, rig.arm, self._on_pose, NEWEST, rig.simulated)

    @property
    def epoch(self) -> str | None:
        return (self._values["gate"] or {}).get("epoch")

    def look(self, _: Message) -> None:
        self._looked_s = time.monotonic()

    def state(self) -> dict[str, Any]:
        now_s, values = time.monotonic(), dict(self._values)
        if now_s < self._looked_s + _LOOKS_FOR_S:
            self._sample_tool(now_s)
        target = None
        if gate := values["gate"]:
            values["gate"] = gate = gate | {
                "silent": now_s > self._heard_s["gate"] + _GATE_SILENT_S
            }
            target = gate.pop("target", None)
        health = {
            name: {
                "level": "silent" if now_s > at_s + SILENT_S else _LEVELS.get(one.level, "bad"),
                "message": one.message,
            }
            for name, (at_s, one) in self._health.items()
        }
        return values | {
            "health": health,
            "measurements": {
                name: {pair.key: pair.value for pair in one.values}
                for name, (_, one) in self._health.items()
            },
            "tool": self._tool if now_s < self._tool_s + SILENT_S else None,
            "target": target and [round(value, 3) for value in target[:3]],
            "gates": self._node.count_publishers(topics.GATE_STATUS),
        }

    def close(self) -> None:
        self._sampling.shutdown()
        self._sampler.destroy_node()

    def _sample_tool(self, now_s: float) -> None:
        """tf carries other frames too, so it may take several messages."""
        for _ in range(1 if self._rig.simulated else _MOST_POSES):
            with suppress(InputError):
                self._sampling.spin_once(timeout_sec=0)
            if self._tool_s >= now_s:
                return

    def _on_pose(self, report: PoseReport) -> None:
        frames = self._rig.arm.frames
        if not frames.problem(report.pose, report.frame):
            self._tool = frames.tool_from_report(report.pose).position.round(3).tolist()
            self._tool_s = time.monotonic()

    def _on_json(self, key: str, message: String) -> None:
        """A session's word on an episode is soon followed by the next, so it is kept apart."""
        with suppress(ValueError, AttributeError):
            value = json.loads(message.data, parse_constant=lambda _: None)
            value = {name: one for name, one in value.items() if name not in _LEFT_OUT}
            if WATCHED[key].endswith("/status") and "phase" in value:
                told = value["phase"] in ("judged", "ended", "finished")
                last = self._values[key] or {}
                kept = None if last.get("phase") == "finished" else last.get("outcome")
                value["outcome"] = value.get("message") if told else kept
                # A press names it, so that two answers to one prompt do not answer the next too.
                same = last.get("phase") == value["phase"]
                value["turn"] = last["turn"] if same else time.monotonic()
            self._values[key], self._heard_s[key] = value, time.monotonic()

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        """Our nodes report under their own names. Drivers share the topic."""
        for status in message.status:
            namespace, slash, name = status.name.rpartition("/")
            if slash and (namespace or "/") == self._node.get_namespace():
                self._health[name] = (time.monotonic(), status)
