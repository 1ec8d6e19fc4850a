"""A node that runs a session, and connects it to the graph."""

import re
from collections import deque
from pathlib import Path
from typing import Any, get_args

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger

from pes_calibration.restore.snapshot import Snapshot
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros import topics
from pes_ros.control.commands import PRESS_LASTS_S, Command, GateStatus
from pes_ros.control.stops.backlog import Backlog
from pes_ros.nodes.base import messages
from pes_ros.nodes.base.node import OK, WARN, RigNode
from pes_ros.nodes.base.observation_source import ObservationSource
from pes_ros.nodes.base.qos import EVENTS, LATCHED
from pes_ros.observation.assembler import LookAhead, SyncedSample
from pes_ros.sessions.session import Session
from pes_ros.sessions.session_io import Steps
from pes_ros.timer import PeriodicTimer
from pes_ros.topics import Button, SceneRequest, SceneStatus, SessionStatus, Source

_POLL_S = 0.005
_IDLE_POLL_S = 0.1
_BLOCKED_LOG_S = 2.0
_GATE_UNHEARD = GateStatus(reason="no word from the gate yet")


class SessionNode(RigNode):
    """A node that runs a session. `source` names the proposal topic of one that drives."""

    def __init__(self, name: str, source: Source | None = None) -> None:
        super().__init__(name)
        self.gate = _GATE_UNHEARD
        self.scene: SceneStatus | None = None
        self.status = SessionStatus("idle")
        self.exit_when_done = self.setting("exit_when_done", False, "End once the work is done.")
        self._steps: Steps[None] | None = None
        self._blocked_log = PeriodicTimer(_BLOCKED_LOG_S)
        self._observations: ObservationSource | None = None
        self._buttons: deque[Button] = deque(maxlen=8)
        self._backlog = Backlog(self.after_waiting_messages)
        self._status = self.create_publisher(String, "~/status", LATCHED)
        self._halt = self.create_publisher(String, topics.GATE_HALT, EVENTS)
        self._scene_request = self.create_publisher(String, topics.SCENE_REQUEST, LATCHED)
        self._home = self.create_client(Trigger, "gate/home")
        self._return = self.create_client(Trigger, "gate/return")
        self._proposals = source and self.create_publisher(
            JointState, topics.proposal_topic(source), EVENTS
        )
        self.subscribe_json(
            topics.GATE_STATUS, GateStatus, lambda status: setattr(self, "gate", status)
        )
        self.subscribe_json(
            topics.SCENE_STATUS, SceneStatus, lambda scene: setattr(self, "scene", scene)
        )
        self.create_subscription(String, topics.BUTTONS, self._on_button, EVENTS)

    @property
    def running(self) -> bool:
        return self._steps is not None

    def observe(self) -> ObservationSource:
        # Subscribing only now spares an idle node the cost of every image.
        self._observations = self._observations or ObservationSource(self)
        return self._observations

    def begin(self, session: Session) -> None:
        self.observe()
        self._steps = session.run()

    def end(self) -> None:
        """Abandon the session. If it is driving, the arm stops."""
        if self._steps:
            self._steps.close()
            self._steps = None
            self.say(SessionStatus("idle", "Idle"))

    def poll(self) -> float:
        if self._proposals and not self.rig.stands_in_for_operator:
            self._backlog.mark(self.now().steady_s)
        if self._steps is None:
            return _IDLE_POLL_S
        try:
            next(self._steps)
        except StopIteration:
            self._steps = None
            if self.exit_when_done:
                self.exit_status = 0
            return 0.0
        return _IDLE_POLL_S if self.lockstep else _POLL_S

    def close(self) -> None:
        self.end()

    def measurements(self) -> dict[str, Any]:
        own = {"phase": self.status.phase, "episodes": self.status.episodes}
        return own | (self._observations.measurements() if self._observations else {})

    def path_setting(self, name: str) -> Path | None:
        value = self.get_parameter(name).value
        return Path(value).expanduser() if value else None

    def press(self, button: Button, *phases: str) -> str:
        """Press a button on the operator's behalf, if the session is in one of `phases`."""
        if self.status.phase not in phases:
            raise InputError(f"Not now: {self.status.message or self.status.phase}.")
        if lapse := self._lapse_of(button):
            raise InputError(lapse)
        self._buttons.append(button)
        self.poll()
        return self.status.message

    def sample(
        self, not_before_s: float = 0.0, ahead: LookAhead | None = None
    ) -> SyncedSample | None:
        assert self._observations
        return self._observations.sample(not_before_s, ahead)

    def camera_snapshot(self) -> Snapshot | None:
        assert self._observations
        return self._observations.camera_snapshot()

    def catch_up(self) -> None:
        assert self._observations
        # An episode begins, whose ticks the snapshot's streams would delay.
        self._observations.abandon_snapshot()
        self._observations.pacer.catch_up()

    def fault(self) -> str | None:
        assert self._observations
        if self._proposals and not self._proposals.get_subscription_count():
            return "the gate is not listening"
        # DDS matches each topic by itself, so the gate may listen seconds before it is heard.
        if self._proposals and self.gate is _GATE_UNHEARD:
            return self.gate.reason
        return self._observations.fault()

    def take_button(self) -> Button | None:
        return self._buttons.popleft() if self._buttons else None

    def propose(self, pose: Pose, closed: bool | None, stamp_s: float) -> None:
        assert self._proposals
        command = Command(pose, closed, stamp_s, self.rig.arm.base_frame)
        self._proposals.publish(messages.command_message(command))

    def release(self) -> None:
        assert self._proposals
        self._proposals.publish(JointState())

    def halt(self, reason: str) -> None:
        self._halt.publish(String(data=reason))

    def request_home(self) -> None:
        self._home.call_async(Trigger.Request())

    def request_return(self) -> None:
        self._return.call_async(Trigger.Request())

    def request_scene(self, request: SceneRequest) -> None:
        self._scene_request.publish(messages.json_message(request))

    def show_guide(
        self, status: topics.GuideStatus, image: np.ndarray | None, stamp_s: float
    ) -> None:
        raise NotImplementedError("Only the replay node has a guide.")

    def say(self, status: SessionStatus, warning: bool = False) -> None:
        if status != self.status:
            # A figure in the message may change with every frame.
            repeats = status.phase == "blocked" and _words(status) == _words(self.status)
            self.status = status
            self._status.publish(messages.json_message(status))
            worth_a_line = not self.lockstep or status.phase in ("judged", "ended", "finished")
            log = worth_a_line and (not repeats or self._blocked_log.due())
            self.report(WARN if warning else OK, status.message, log=log)

    def _on_button(self, message: String) -> None:
        if not (self.running and message.data in get_args(Button)):
            return
        if lapse := self._lapse_of(message.data):
            self.get_logger().warning(lapse)
        else:
            self._buttons.append(message.data)

    def _lapse_of(self, button: str) -> str | None:
        """Why a press that may move the arm is too old to use."""
        wait_s = self._backlog.wait_s(self.now().steady_s)
        if button == "reject" or wait_s <= PRESS_LASTS_S:
            return None
        return f"Ignored {button}: this node is {wait_s:.0f} s behind with its messages."


def _words(status: SessionStatus) -> str:
    return re.sub(r"\d", "", status.message)
