"""The steps that all sessions share: waiting for the gate, homing, setting the scene, driving."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from pes_models.errors import InputError
from pes_models.geometry import Pose
from pes_ros.observation.assembler import Snapshot
from pes_ros.sessions.link import Interrupted, Link, Steps
from pes_ros.topics import SceneRequest, SceneStatus, SessionStatus, Source

_ANSWER_S = 2.0


class Session:
    """`episodes` and `successes` count what this run has finished. `outcome` tells of the last."""

    source: Source

    def __init__(self, link: Link) -> None:
        self.link = link
        self.episodes = 0
        self.successes = 0
        self.outcome = ""
        self._request_id: str | None = None
        self._had_the_arm = False
        self._disturbed = False

    def run(self) -> Steps[None]:
        raise NotImplementedError

    def say(self, phase: str, message: str, warning: bool = False) -> None:
        if phase in ("judged", "ended"):
            self.outcome = message
        self.link.say(SessionStatus(phase, message, self.episodes, self.successes), warning)

    @property
    def scene(self) -> SceneStatus | None:
        """The answer to the last scene request. With a person at the table there is none."""
        scene = self.link.scene
        return scene if scene and scene.request_id == self._request_id else None

    def ask_for_scene(
        self,
        number: int,
        purpose: Literal["training", "trial"] = "training",
        scene: dict[str, Any] | None = None,
    ) -> None:
        self.forget_buttons()
        self._request_id = uuid.uuid4().hex
        self.link.request_scene(SceneRequest(self._request_id, number, scene, purpose))

    def forget_buttons(self) -> None:
        """A press from before a question must not answer it."""
        while self.link.take_button():
            pass

    def look(self) -> Snapshot | None:
        """Keep the previews alive while nothing is driven or recorded."""
        try:
            return self.link.snapshot()
        except InputError:
            return None

    def wait_for_sensors(self) -> Steps[None]:
        while fault := self.link.fault():
            self.say("blocked", f"Waiting: {fault}", warning=True)
            yield

    def obstacle(self) -> str | None:
        """Why this session must not move the arm now, apart from the gate and the sensors."""
        return None

    def wait_to_start(self) -> Steps[bool]:
        """After the scene is confirmed. False if that no longer holds, and must be asked again.

        A person's confirmation lasts only while the gate holds the arm. Otherwise arming it,
        minutes later, would set the arm off.
        """
        while not self.obstacle():
            if not self.scene and self.link.gate.mode != "holding":
                self.say("blocked", "Arm the gate, then confirm again", warning=True)
                return False
            if self._may_drive():
                return True
            yield
        return False

    def go_home(self) -> Steps[None]:
        """Homing opens the gripper, so after anything out of the ordinary it asks first."""
        link, finished = self.link, self.link.gate.routes_finished
        self.forget_buttons()
        while link.gate.routes_finished == finished:
            if self.obstacle():
                return
            self._disturbed |= link.gate.source == "teleop"
            if self._disturbed and not self.scene:
                self.say("waiting", "Confirm, or press home, to open the gripper and go home")
                self._disturbed = link.take_button() != "start" or link.gate.mode != "holding"
            elif self._may_drive():
                yield from self._home(finished)
            yield
        self._disturbed = False

    def _home(self, finished: int) -> Steps[None]:
        link = self.link
        self.say("homing", "Going home")
        link.request_home()
        deadline_s = link.now().steady_s + _ANSWER_S
        try:
            while link.gate.ready and link.gate.routes_finished == finished:
                if link.now().steady_s > deadline_s:
                    return
                yield
            # This stands only if the arm does not arrive.
            self._disturbed = link.gate.source == "homing"
            while link.gate.source == "homing":
                yield
        except GeneratorExit:
            link.halt(f"{self.source} was shut down while homing")
            raise

    def _may_drive(self) -> bool:
        """Whether the sensors work and the gate is free and has seen the scene. Says why not."""
        gate = self.link.gate
        if fault := self.link.fault():
            self.say("blocked", f"Waiting: {fault}", warning=True)
        elif gate.mode in ("disarmed", "stopped"):
            self.say("blocked", f"Arm the gate to go on ({gate.reason})")
        elif not gate.deadman_ok:
            self.say("blocked", "Hold the dead-man to go on")
        return not fault and gate.ready and gate.state_stamp_s >= self._scene_stamp_s()

    @contextmanager
    def driving(self) -> Iterator[Pose]:
        """Give the pose that the gate holds. Any failure within stops the arm and says why."""
        self._had_the_arm = False
        self.forget_buttons()
        self.link.release()
        self.link.catch_up()
        assert self.link.gate.target, "a gate that is ready holds a pose"
        try:
            yield Pose.from_array(self.link.gate.target)
        except (Interrupted, InputError) as error:
            self._disturbed = True
            # After a takeover the operator drives, and must not be stopped in turn.
            if self.link.gate.source in (None, self.source):
                self.link.halt(str(error))
            raise Interrupted(str(error)) from None
        except BaseException:
            self.link.halt(f"{self.source} was shut down while driving")
            raise
        finally:
            self.link.release()

    def next_snapshot(self) -> Steps[Snapshot]:
        """The next control tick while driving. Raises Interrupted if it cannot go on."""
        link = self.link
        while True:
            gate = link.gate
            if gate.mode in ("stopped", "disarmed"):
                raise Interrupted(gate.reason)
            if gate.source != self.source and (gate.source or self._had_the_arm):
                raise Interrupted(f"{gate.source or 'the operator'} took over")
            if not gate.deadman_ok:
                raise Interrupted("the dead-man is not held")
            self._had_the_arm |= gate.source == self.source
            if fault := link.fault():
                raise Interrupted(fault)
            if snapshot := link.snapshot(self._scene_stamp_s()):
                return snapshot
            yield

    def _scene_stamp_s(self) -> float:
        return self.scene.ready_stamp_s - 1e-3 if self.scene else 0.0
