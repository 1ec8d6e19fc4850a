"""The steps of a session that drives the arm: asking, homing, and driving.

With an operator, each motion begins with a press, and an episode that runs its course ends with
the way home. Nothing else moves the arm, and that way home opens the fingers only for `accept`.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros.control.commands import PRESS_LASTS_S, HeldUp
from pes_ros.control.contact import apart
from pes_ros.observation.assembler import Snapshot
from pes_ros.sessions.consent import Consent
from pes_ros.sessions.link import Interrupted, Link, Steps
from pes_ros.sessions.session import Session
from pes_ros.topics import Button

_ANSWER_S = 2.0
_AT_START = (0.025, 0.2)
_OPEN_WITHIN_M, _SHUT_WITHIN_M = 0.003, 0.002


@dataclass(frozen=True)
class Scene:
    """What an episode starts from. `prompt` tells the operator how to set it out."""

    number: int
    prompt: str
    purpose: Literal["training", "trial"] = "training"
    objects: dict[str, Any] | None = None
    answers: tuple[Button, ...] = ("start",)


class DrivingSession(Session):
    """A subclass calls `get_ready`, drives within `driving`, and may then `head_home`."""

    def __init__(self, link: Link, home_first: bool) -> None:
        super().__init__(link)
        self.other_start: Pose | None = None
        self._home_first = home_first
        self._seen: Snapshot | None = None
        self._held_up = HeldUp(link.rig.stands_in_for_operator)
        self._homing_from: int | None = None
        self._epoch = ""
        self._had_the_arm = False
        self._takes_it_by_s = math.inf

    def run(self) -> Steps[None]:
        try:
            yield from self.episodes_in_turn()
        except GeneratorExit:
            if self._homing_from is not None:
                self.link.halt(f"{self.source} was shut down while homing")
            raise

    def episodes_in_turn(self) -> Steps[None]:
        raise NotImplementedError

    def obstacle(self) -> str | None:
        """Why this session must not move the arm now, apart from the gate and the sensors."""
        return None

    def guide(self, snapshot: Snapshot) -> None:
        """Called for each snapshot while the operator sets the scene."""

    def look(self) -> Snapshot | None:
        self._was_held_up()
        snapshot = super().look()
        self._seen = None if self.unreadable else snapshot or self._seen
        return snapshot

    def get_ready(self, scene: Scene) -> Steps[Button]:
        """Until the arm may be driven at once. Gives the operator's answer.

        An obstacle starts it over, since a repair moves the arm and the objects.
        """
        unattended = self.link.rig.stands_in_for_operator
        while True:
            yield from self._arrive()
            yield from self._wait_until_clear()
            answer = yield from (self._let_simulator if unattended else self._ask_operator)(scene)
            if answer:
                return answer
            yield

    def head_home(self, accepted: bool = False) -> Steps[None]:
        """Set off for home after an episode that ran its course, or else stay. It does not wait.

        Fingers that hold something stay where they are, unless the operator has just `accepted`.
        """
        link, consent = self.link, Consent(self.link, self.source)
        if (
            not self._home_first
            or link.rig.stands_in_for_operator
            or link.gate.epoch != self._epoch
        ):
            return
        while consent.stands() and link.gate.deadman_ok and not self.obstacle():
            if link.gate.ready:
                if accepted or self._fingers() != "holding":
                    yield from self._set_off(open_gripper=accepted)
                return
            yield

    @contextmanager
    def driving(self) -> Iterator[Pose]:
        """Give the pose that the gate holds. Any failure within stops the arm and says why."""
        link = self.link
        self._had_the_arm, self._epoch = False, link.gate.epoch
        if not link.rig.stands_in_for_operator:
            self._takes_it_by_s = link.now().steady_s + PRESS_LASTS_S
        assert link.gate.target, "a gate that is ready holds a pose"
        held = Pose.from_array(link.gate.target)
        self.forget_buttons()
        link.release()
        link.catch_up()
        try:
            yield held
        except (Interrupted, InputError) as error:
            # Whoever has taken the arm over, or armed it anew, must not be stopped in turn.
            if link.gate.epoch == self._epoch and link.gate.source in (None, self.source):
                link.halt(str(error))
            if isinstance(error, Interrupted):
                raise
            raise Interrupted(str(error), equipment_fault=True) from None
        except BaseException:
            link.halt(f"{self.source} was shut down while driving")
            raise
        finally:
            link.release()

    def next_snapshot(self) -> Steps[Snapshot]:
        """The next control tick while driving. Raises Interrupted if it cannot go on."""
        link = self.link
        while True:
            self._was_held_up()
            gate = link.gate
            if gate.mode in ("stopped", "disarmed"):
                raise Interrupted(gate.reason, gate.equipment_fault)
            if gate.source != self.source and (gate.source or self._had_the_arm):
                raise Interrupted(f"{gate.source or 'the operator'} took over")
            if gate.epoch != self._epoch:
                raise Interrupted("the gate was stopped, and armed again")
            self._had_the_arm |= gate.source == self.source
            # Once it has the arm, the gate's own stop tells a lost signal from a hand's letting go.
            if not (gate.deadman_ok or self._had_the_arm):
                raise Interrupted("the dead-man is not held")
            if not self._had_the_arm and link.now().steady_s > self._takes_it_by_s:
                raise Interrupted(f"{self.source} did not begin in time", equipment_fault=True)
            if fault := link.fault():
                raise Interrupted(fault, equipment_fault=True)
            if snapshot := link.snapshot(self._scene_stamp_s()):
                self._seen = snapshot
                return snapshot
            yield

    def fingers_are_closed(self) -> bool:
        """Whether they are not open. A simulator's scene starts with an empty hand."""
        if self.link.rig.stands_in_for_operator:
            return bool(self.link.gate.closed)
        return self._fingers() != "open"

    def _let_simulator(self, scene: Scene) -> Steps[Button | None]:
        if self._home_first and not (
            (yield from self._wait_to_drive()) and (yield from self._home())
        ):
            return None
        yield from self._request(scene)
        return "start" if (yield from self._wait_to_drive()) else None

    def _ask_operator(self, scene: Scene) -> Steps[Button | None]:
        if self._must_home():
            if (yield from self._ask(self._homing_question, self._must_home, ("start",))):
                yield from self._home()
            return None
        yield from self._request(scene)

        def question() -> str:
            opens = f". Starting {'opens' if self._home_first else 'may open'} the gripper"
            return scene.prompt + opens * self.fingers_are_closed()

        answer = yield from self._ask(question, lambda: not self._must_home(), scene.answers)
        if answer == "start" and self._home_first and self.fingers_are_closed():
            arrived = yield from self._home()
            return answer if arrived and not self.obstacle() and self._may_drive() else None
        return answer

    def _request(self, scene: Scene) -> Steps[None]:
        self.ask_for_scene(scene.number, scene.purpose, scene.objects)
        while self.link.rig.simulated and not (self.scene or self.obstacle()):
            self.say("blocked", "Waiting for the simulator")
            self.look()
            yield

    def _homing_question(self) -> str:
        held = "The fingers may hold something, which will drop. " * (self._fingers() != "open")
        return f"{held}Confirm, or press home, to open the gripper and go home"

    def _ask(
        self, question: Callable[[], str], applies: Callable[[], bool], answers: tuple[Button, ...]
    ) -> Steps[Button | None]:
        """A fresh answer, once the arm may be driven. None if the question no longer applies."""
        link, lapsed = self.link, False
        answer: tuple[Button, Consent] | None = None
        self.forget_buttons()
        while True:
            if (snapshot := self.look()) and not self._must_home():
                self.guide(snapshot)
            if self.obstacle() or link.fault() or self._seen is None or not applies():
                return None
            if self._was_held_up():
                self.forget_buttons()
                yield
                continue
            if button := link.take_button():
                answer = (button, Consent(link)) if button in answers else None
            if answer and not answer[1].stands():
                answer, lapsed = None, True
            if answer is None:
                self.say("waiting", self._hindrance(lapsed) + question())
            elif self._may_drive():
                return answer[0]
            yield

    def _hindrance(self, lapsed: bool) -> str:
        gate = self.link.gate
        if gate.mode in ("disarmed", "stopped"):
            return f"Arm the gate first ({gate.reason}). "
        if gate.source:
            return f"Not while {gate.reason}. "
        if gate.overloaded:
            return "First back away from the force, by teleop or with home. "
        return "That press could not be used, and has expired. " * lapsed

    def _must_home(self) -> bool:
        home, seen = self.link.rig.home, self._seen
        if not (self._home_first and home and seen):
            return False
        starts = [home.pose, *filter(None, [self.other_start])]
        in_place = any((apart(seen.pose, start) <= _AT_START).all() for start in starts)
        return not in_place or self._fingers() == "holding"

    def _fingers(self) -> Literal["open", "shut", "holding"]:
        """Shut fingers have closed on nothing, or on something too thin to tell."""
        closed = self.link.gate.closed
        if closed is False:
            return "open"
        if self._seen is None:
            return "holding"
        width_m = self._seen.gripper_width_m
        if closed is None and width_m >= self.link.rig.gripper.max_width_m - _OPEN_WITHIN_M:
            return "open"
        return "shut" if width_m <= _SHUT_WITHIN_M else "holding"

    def _home(self) -> Steps[bool]:
        yield from self._set_off(open_gripper=True)
        return (yield from self._arrive())

    def _set_off(self, open_gripper: bool) -> Steps[None]:
        """Until the gate has begun, or plainly will not."""
        link, gate = self.link, self.link.gate
        self._homing_from, self._epoch = gate.routes_finished, gate.epoch
        link.request_home() if open_gripper else link.request_return()
        deadline_s = link.now().steady_s + _ANSWER_S
        while link.gate.ready and link.gate.routes_finished == gate.routes_finished:
            if link.now().steady_s > deadline_s:
                return
            yield

    def _arrive(self) -> Steps[bool]:
        """Whether the homing that this session began has ended at home, undisturbed."""
        link = self.link
        if self._homing_from is None:
            return False
        while link.gate.source == "homing" and link.gate.epoch == self._epoch:
            self.say("homing", "Going home")
            self.look()
            yield
        finished, self._homing_from = self._homing_from, None
        undisturbed = link.gate.epoch == self._epoch and not self._was_held_up()
        return undisturbed and link.gate.routes_finished > finished

    def _wait_until_clear(self) -> Steps[None]:
        """With an operator, also until the arm has been seen as it is now."""
        unattended, self._seen = self.link.rig.stands_in_for_operator, None
        while True:
            if not (fault := self.link.fault()):
                self.look()
            if fault := fault or self.obstacle():
                self.say("blocked", f"Waiting: {fault}", warning=True)
            elif self._seen or unattended:
                return
            elif self.unreadable:
                self.say("blocked", f"Waiting: {self.unreadable}", warning=True)
            yield

    def _wait_to_drive(self) -> Steps[bool]:
        while not self.obstacle():
            if self._may_drive():
                return True
            yield
        return False

    def _may_drive(self) -> bool:
        """Whether the sensors work and the gate is free and has seen the scene. Says why not."""
        gate = self.link.gate
        if fault := self.link.fault():
            self.say("blocked", f"Waiting: {fault}", warning=True)
        elif gate.mode in ("disarmed", "stopped"):
            self.say("blocked", f"Arm the gate to go on ({gate.reason})")
        elif not gate.deadman_ok:
            self.say("blocked", "Hold the dead-man to go on")
        free = gate.ready and not gate.overloaded
        return not fault and free and gate.state_stamp_s >= self._scene_stamp_s()

    def _was_held_up(self) -> bool:
        return self._held_up.lately(self.link.now())
