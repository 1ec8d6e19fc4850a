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
from pes_ros.control.commands import PRESS_LASTS_S, StallDetector
from pes_ros.control.stops.contact import apart
from pes_ros.observation.assembler import LookAhead, SyncedSample
from pes_ros.sessions.button_press import ButtonPress
from pes_ros.sessions.session import Session
from pes_ros.sessions.session_io import Interrupted, SessionIO, Steps, TakenOver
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
    """A session that moves the arm itself.

    A subclass calls `get_ready`, drives within `driving`, and may then `head_home`.
    """

    def __init__(self, io: SessionIO, home_first: bool) -> None:
        super().__init__(io)
        self.other_start: Pose | None = None
        self._home_first = home_first
        self._seen: SyncedSample | None = None
        self._stalls = StallDetector(io.rig.stands_in_for_operator)
        self._homing_from: int | None = None
        self._epoch = self._armed_epoch = ""
        self._had_the_arm = False
        self._takes_it_by_s = math.inf

    def run(self) -> Steps[None]:
        try:
            yield from self.episodes_in_turn()
        except GeneratorExit:
            if self._homing_from is not None:
                self.io.halt(f"{self.source} was shut down while homing")
            raise

    def episodes_in_turn(self) -> Steps[None]:
        raise NotImplementedError

    def obstacle(self) -> str | None:
        """Why this session must not move the arm now, apart from the gate and the sensors."""
        return None

    def guide(self, sample: SyncedSample) -> None:
        """Show an aid for setting the scene. It is called for each sample meanwhile."""

    def poll_sample(self) -> SyncedSample | None:
        self._was_stalled()
        sample = super().poll_sample()
        self._seen = None if self.unreadable else sample or self._seen
        return sample

    def get_ready(self, scene: Scene) -> Steps[Button]:
        """Wait until the arm may be driven at once, and give the operator's answer.

        An obstacle starts it over, since a repair moves the arm and the objects.
        """
        unattended = self.io.rig.stands_in_for_operator
        while True:
            yield from self._arrive()
            yield from self.wait_until_clear()
            answer = yield from (self._let_simulator if unattended else self._ask_operator)(scene)
            if answer:
                return answer
            yield

    def head_home(self, accepted: bool = False) -> Steps[None]:
        """Set off for home after an episode that ran its course, or else stay. It does not wait.

        Fingers that hold something stay where they are, unless the operator has just `accepted`.
        """
        io, press = self.io, ButtonPress(self.io, self.source)
        if not self._home_first or io.rig.stands_in_for_operator or io.gate.epoch != self._epoch:
            return
        while press.is_valid() and io.gate.deadman_ok and not self.obstacle():
            if io.gate.ready:
                if accepted or self._fingers() != "holding":
                    yield from self._set_off(open_gripper=accepted)
                return
            yield

    @contextmanager
    def driving(self) -> Iterator[Pose]:
        """Give the pose that the gate holds. Any failure within stops the arm and says why."""
        io = self.io
        self._had_the_arm = False
        self._epoch, self._armed_epoch = io.gate.epoch, io.gate.armed_epoch
        if not io.rig.stands_in_for_operator:
            self._takes_it_by_s = io.now().steady_s + PRESS_LASTS_S
        assert io.gate.target, "a gate that is ready holds a pose"
        held = Pose.from_array(io.gate.target)
        self.forget_buttons()
        io.release()
        io.catch_up()
        try:
            yield held
        except (Interrupted, InputError) as error:
            # Whoever has taken the arm over, or armed it anew, must not be stopped in turn.
            if io.gate.epoch == self._epoch and io.gate.source in (None, self.source):
                io.halt(str(error))
            if isinstance(error, Interrupted):
                raise
            raise Interrupted(str(error), equipment_fault=True) from None
        except BaseException:
            io.halt(f"{self.source} was shut down while driving")
            raise
        finally:
            io.release()

    def next_sample(self, ahead: LookAhead | None = None) -> Steps[SyncedSample]:
        """The next control tick while driving. Raises Interrupted if it cannot go on."""
        io = self.io
        while True:
            self._was_stalled()
            gate = io.gate
            if gate.mode in ("stopped", "disarmed"):
                raise Interrupted(gate.reason, gate.equipment_fault)
            if gate.epoch != self._epoch and gate.armed_epoch == self._armed_epoch:
                raise TakenOver("teleop took over")
            if gate.source != self.source and (gate.source or self._had_the_arm):
                raise Interrupted(f"{gate.source or 'the operator'} took over")
            if gate.epoch != self._epoch:
                raise Interrupted("the gate was stopped, and armed again")
            self._had_the_arm |= gate.source == self.source
            # Once it has the arm, the gate's own stop tells a lost signal from a hand's letting go.
            if not (gate.deadman_ok or self._had_the_arm):
                raise Interrupted("the dead-man is not held")
            if not self._had_the_arm and io.now().steady_s > self._takes_it_by_s:
                raise Interrupted(f"{self.source} did not begin in time", equipment_fault=True)
            if fault := io.fault():
                raise Interrupted(fault, equipment_fault=True)
            if sample := io.sample(self._scene_stamp_s(), ahead):
                self._seen = sample
                return sample
            yield

    def fingers_are_closed(self) -> bool:
        """Whether they are not open. A simulator's scene starts with an empty hand."""
        if self.io.rig.stands_in_for_operator:
            return bool(self.io.gate.closed)
        return self._fingers() != "open"

    def fingers_hold_something(self) -> bool:
        return self._fingers() == "holding"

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
        while self.io.rig.simulated and not (self.scene or self.obstacle()):
            self.say("blocked", "Waiting for the simulator")
            self.poll_sample()
            yield

    def _homing_question(self) -> str:
        held = "The fingers may hold something, which will drop. " * (self._fingers() != "open")
        return f"{held}Press start or home to open the gripper and go home"

    def _ask(
        self, question: Callable[[], str], applies: Callable[[], bool], answers: tuple[Button, ...]
    ) -> Steps[Button | None]:
        """A fresh answer, once the arm may be driven. None if the question no longer applies."""
        io, lapsed = self.io, False
        answer: tuple[Button, ButtonPress] | None = None
        self.forget_buttons()
        while True:
            if (sample := self.poll_sample()) and not self._must_home():
                self.guide(sample)
            if self.obstacle() or io.fault() or self._seen is None or not applies():
                return None
            if self._was_stalled():
                self.forget_buttons()
                yield
                continue
            if button := io.take_button():
                answer = (button, ButtonPress(io)) if button in answers else None
            if answer and not answer[1].is_valid():
                answer, lapsed = None, True
            if answer is None:
                self.say("waiting", self._hindrance(lapsed) + question())
            elif self._may_drive():
                return answer[0]
            yield

    def _hindrance(self, lapsed: bool) -> str:
        gate = self.io.gate
        if gate.mode in ("disarmed", "stopped"):
            return f"Arm the gate first ({gate.reason}). "
        if gate.source:
            return f"Not while {gate.reason}. "
        if gate.overloaded:
            return "First back away from the force, by teleop or with home. "
        return "That press could not be used, and has expired. " * lapsed

    def _must_home(self) -> bool:
        home, seen = self.io.rig.home, self._seen
        if not (self._home_first and home and seen):
            return False
        starts = [home.pose, *filter(None, [self.other_start])]
        in_place = any((apart(seen.pose, start) <= _AT_START).all() for start in starts)
        return not in_place or self._fingers() == "holding"

    def _fingers(self) -> Literal["open", "shut", "holding"]:
        """Shut fingers have closed on nothing, or on something too thin to tell."""
        closed = self.io.gate.closed
        if closed is False:
            return "open"
        if self._seen is None:
            return "holding"
        width_m = self._seen.gripper_width_m
        if closed is None and width_m >= self.io.rig.gripper.max_width_m - _OPEN_WITHIN_M:
            return "open"
        return "shut" if width_m <= _SHUT_WITHIN_M else "holding"

    def _home(self) -> Steps[bool]:
        yield from self._set_off(open_gripper=True)
        return (yield from self._arrive())

    def _set_off(self, open_gripper: bool) -> Steps[None]:
        """Until the gate has begun, or plainly will not."""
        io, gate = self.io, self.io.gate
        self._homing_from, self._epoch = gate.routes_finished, gate.epoch
        io.request_home() if open_gripper else io.request_return()
        deadline_s = io.now().steady_s + _ANSWER_S
        while io.gate.ready and io.gate.routes_finished == gate.routes_finished:
            if io.now().steady_s > deadline_s:
                return
            yield

    def _arrive(self) -> Steps[bool]:
        """Whether the homing that this session began has ended at home, undisturbed."""
        io = self.io
        if self._homing_from is None:
            return False
        while io.gate.source == "homing" and io.gate.epoch == self._epoch:
            self.say("homing", "Going home")
            self.poll_sample()
            yield
        finished, self._homing_from = self._homing_from, None
        undisturbed = io.gate.epoch == self._epoch and not self._was_stalled()
        return undisturbed and io.gate.routes_finished > finished

    def wait_until_clear(self) -> Steps[None]:
        """With an operator, also until the arm has been seen as it is now."""
        unattended, self._seen = self.io.rig.stands_in_for_operator, None
        while True:
            if not (fault := self.io.fault()):
                self.poll_sample()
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
        gate = self.io.gate
        if fault := self.io.fault():
            self.say("blocked", f"Waiting: {fault}", warning=True)
        elif gate.mode in ("disarmed", "stopped"):
            self.say("blocked", f"Arm the gate to go on ({gate.reason})")
        elif not gate.deadman_ok:
            self.say("blocked", "Hold the dead-man to go on")
        free = gate.ready and not gate.overloaded
        return not fault and free and gate.state_stamp_s >= self._scene_stamp_s()

    def _was_stalled(self) -> bool:
        return self._stalls.lately(self.io.now())
