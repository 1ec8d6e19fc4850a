"""Does in simulation what a person does at a real table: sets the scene, and judges the task."""

import time
from collections.abc import Callable
from dataclasses import replace

from std_msgs.msg import String
from std_srvs.srv import Trigger

from pes_ros import topics
from pes_ros.control.commands import GateStatus
from pes_ros.nodes.base.messages import json_message
from pes_ros.nodes.base.node import RigNode
from pes_ros.nodes.base.qos import EVENTS, LATCHED
from pes_ros.sessions.session_io import Steps
from pes_ros.topics import SceneRequest, SceneStatus

_RETRY_S = 0.1
_ANSWER_S = 2.0
_ARMED = ("holding", "driving")


class SimOperator:
    """Answers scene requests, and judges the task, in a person's place.

    Setting a scene makes the arm jump, so the gate is disarmed for that moment. After the
    console's Stop, it is left to a person to arm it again.

    With an operator, as in a rehearsal, it only sets out the objects, and leaves the gate alone.
    """

    def __init__(self, node: RigNode, set_scene: Callable[[SceneRequest], SceneStatus]) -> None:
        self._node = node
        self._set_scene = set_scene
        self._gate: GateStatus | None = None
        self._status: SceneStatus | None = None
        self._request: SceneRequest | None = None
        self._moved: dict[str, str] = {}
        self._clients = {
            name: node.create_client(Trigger, f"gate/{name}") for name in ("arm", "disarm", "stop")
        }
        self._stopped = self._resetting = False
        self._publisher = node.create_publisher(String, topics.SCENE_STATUS, LATCHED)
        node.subscribe_json(topics.GATE_STATUS, GateStatus, self._on_gate)
        node.create_subscription(String, topics.GATE_HALT, self._on_halt, EVENTS)
        node.subscribe_json(
            topics.SCENE_REQUEST, SceneRequest, lambda new: setattr(self, "_request", new)
        )
        self._steps = self._work() if node.rig.stands_in_for_operator else self._assist()

    def poll(self) -> None:
        next(self._steps)

    def judge(self, success: bool) -> None:
        """Note whether the task is done. Success stands until the next scene."""
        if success and self._status and self._status.confirmed and not self._status.success:
            self._announce(replace(self._status, success=True))

    def note_moved(self, views: dict[str, str]) -> None:
        """Say where the cameras are that have left their places, so that trials can record it."""
        self._moved = views
        if self._status:
            self._announce(self._status)

    def _on_gate(self, gate: GateStatus) -> None:
        before, self._gate = self._gate, gate
        if before and before.mode not in _ARMED and gate.mode in _ARMED and not self._resetting:
            self._stopped = False

    def _on_halt(self, message: String) -> None:
        """A gate that is disarmed for a new scene takes no note of a stop."""
        self._stopped |= message.data == topics.OPERATOR_STOP

    def _assist(self) -> Steps[None]:
        while True:
            request, self._request = self._request, None
            if request:
                self._announce(self._set_scene(request))
            yield

    def _work(self) -> Steps[None]:
        while self._gate is None or not self._gate.state_stamp_s:
            yield
        if self._node.auto_arm:
            yield from self._insist("arm")
        while True:
            while self._request is None:
                yield
            arm_again = self._node.auto_arm or self._gate.mode in _ARMED
            self._resetting = True
            yield from self._insist("disarm")
            request, self._request, self._status = self._request, None, None
            status = self._set_scene(request)
            # Armed any sooner, the gate would hold the pose from before the jump.
            while self._gate.state_stamp_s < status.ready_stamp_s:
                yield
            if arm_again and not self._stopped:
                yield from self._insist("arm")
                if self._stopped:
                    yield from self._insist("stop")
            self._resetting = False
            self._announce(status)

    def _insist(self, service: str) -> Steps[None]:
        """Call until the gate agrees. It logs each refusal, so a lasting one is plain to see."""
        client, wait_s = self._clients[service], _RETRY_S
        while True:
            while not client.service_is_ready():
                yield
            answer, asked_s = client.call_async(Trigger.Request()), time.monotonic()
            while not answer.done() and time.monotonic() < asked_s + _ANSWER_S:
                yield
            if answer.done() and answer.result().success:
                return
            while time.monotonic() < asked_s + wait_s:
                yield
            wait_s = min(2 * wait_s, _ANSWER_S)

    def _announce(self, status: SceneStatus) -> None:
        self._status = replace(status, moved=self._moved)
        self._publisher.publish(json_message(self._status))
