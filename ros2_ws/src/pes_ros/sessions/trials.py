"""Trials of a policy: go home, wait for start, run, judge, record.

The operator may take the arm and hand it back. Such a trial is assisted.
"""

import math
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pes_models.dataset.folder import DatasetWriter, episode_paths
from pes_models.robot.actions import gripper_closes
from pes_models.robot.geometry import Pose
from pes_models.runtime.chunks import PolicyFailure
from pes_ros.control.commands import SHUTTING_DOWN, Command, GateStatus
from pes_ros.control.steering import Steering
from pes_ros.observation.assembler import SyncedSample
from pes_ros.sessions.corrections.takeover import Takeover
from pes_ros.sessions.corrections.trial_recording import PolicyStep, TrialRecording
from pes_ros.sessions.driving import DrivingSession, Scene
from pes_ros.sessions.loading import LoadedPolicy
from pes_ros.sessions.session_io import Interrupted, SessionIO, Steps, TakenOver
from pes_ros.sessions.trial_counts import TrialCounts
from pes_ros.topics import Button, CameraVerdict, RestorationInUse

DEFAULT_TIMEOUT_S = 30.0
_LATE_IN_A_ROW = 3
# An arm presses on something if, over so many steps, its target leads and it hardly moves.
_PRESSING_STEPS, _PRESSING_LEAD_M, _PRESSING_MOTION_M = 4, 0.015, 0.005


@dataclass(frozen=True)
class TrialPlan:
    """How many trials to run, and how.

    `count` 0 goes on for ever. `timeout_s` 0 takes the scene's limit, or else the default.

    A `monitored` policy runs only while the camera monitor says that its cameras are right.
    """

    count: int = 0
    timeout_s: float = 0.0
    out: Path | None = None
    home_first: bool = True
    monitored: bool = False


@dataclass(frozen=True)
class _End:
    """How a trial ended. `success` is None if that says nothing of the policy."""

    success: bool | None
    why: str
    ran_its_course: bool = True
    accepted: bool = False


class Trials(DrivingSession):
    """The session that runs and judges a policy's trials."""

    source = "policy"

    def __init__(self, io: SessionIO, policy: LoadedPolicy, plan: TrialPlan) -> None:
        super().__init__(io, plan.home_first)
        self.planned = plan.count
        self.ticks = 0
        self.late_actions = 0
        self.policy = policy
        self.swapping = False
        self.replay_under_way = False
        self.verdict: CameraVerdict | None = None
        self.restoration: RestorationInUse | None = None
        self.restoration_error: str | None = None
        self._counts = TrialCounts()
        self._last_steps: deque[tuple[Pose, Pose]] = deque(maxlen=_PRESSING_STEPS)
        self._plan = plan
        self._recording: TrialRecording | None = None
        self._writer = DatasetWriter(plan.out, io.rig.setup) if plan.out else None
        self._earlier_trials = len(episode_paths(plan.out)) if plan.out else 0

    def episodes_in_turn(self) -> Steps[None]:
        while not self._plan.count or self.episodes < self._plan.count:
            prompt = f"Set the scene for trial {self.episodes + 1}, then press start"
            yield from self.get_ready(Scene(self._earlier_trials + self.episodes, prompt, "trial"))
            yield from self._trial()
        self.say("finished", f"Finished. {self.outcome}")

    def switch_to(self, policy: LoadedPolicy) -> None:
        """Use another policy, with a success rate of its own. Call it only between trials."""
        self.policy, self._counts = policy, TrialCounts()

    def on_teleop(self, command: Command) -> None:
        """Take a proposal of teleop, which labels the steps of a takeover."""
        if self._recording:
            self._recording.on_teleop(command)

    def obstacle(self) -> str | None:
        if self.replay_under_way:
            return "a replay is under way"
        if self.swapping:
            return "a new policy is loading"
        paused = "trials are paused" if self.paused else None
        return self.policy.obstacle() or self._camera_fault(advised=True) or paused

    @property
    def wanted_restoration(self) -> RestorationInUse | None:
        """No trial runs until that is the `restoration` through which the samples come."""
        if not self._plan.monitored:
            return self.policy.restoration
        return self.verdict.restoration if self.verdict and self._is_judged() else self.restoration

    def _is_judged(self) -> bool:
        return self.verdict is not None and self.verdict.policy == self.policy.path

    def _camera_fault(self, advised: bool = False) -> str | None:
        """The reason for a stop is kept and shown long after, when advice would be stale."""
        if self._plan.monitored and not self._is_judged():
            return "the camera monitor has not judged the cameras, or has fallen silent"
        if self._plan.monitored and self.verdict and self.verdict.fault:
            return self.verdict.fault if advised else self.verdict.alarm or self.verdict.fault
        if self.wanted_restoration != self.restoration:
            return self.restoration_error or "the restoration of the cameras' views is changing"
        return None

    def _trial(self) -> Steps[None]:
        self._recording = recording = TrialRecording(self.io.rig, stored=bool(self._writer))
        policy, counts, number = self.policy, self._counts, self.episodes + 1
        restored = self.restoration.cameras if self.restoration else ()
        policy.runtime.reset()
        self._say_running()
        log = policy.trial_log(restored, moved := self.moved)
        end = yield from self._drive_to_the_end(recording)
        self._recording, assisted = None, recording.assisted
        if end.success is not None and self.moved != moved:
            end = replace(end, success=None, why="a camera was moved during it")
        if not recording.buffer.samples or end.why.endswith(SHUTTING_DOWN):
            self.say("judged", f"The trial does not count: {end.why}", warning=True)
            return
        goes_home = end.ran_its_course and number != self._plan.count
        way_home = self.head_home(end.accepted) if goes_home else iter(())
        if self._writer:
            episode = recording.episode(end.success, self.scene.scene if self.scene else None)
            log = replace(log, not_counted=end.why if end.success is None else None)
            yield from self.store(self._writer, replace(episode, trial=log, moved=moved), way_home)
        else:
            yield from way_home
        counts.add(end.success, assisted)
        if end.success is None:
            self.not_counted += 1
            self.say(
                "judged", f"The trial does not count: {end.why}. So far {counts}", warning=True
            )
        else:
            self.episodes, self.assisted = number, self.assisted + assisted
            self.successes += end.success and not assisted
            self.say(
                "judged", f"Trial {number}{', assisted' * assisted}: {end.why}. So far {counts}"
            )

    def _say_running(self, note: str = "") -> None:
        lets_go = self._plan.home_first and not self.io.rig.stands_in_for_operator
        accepting = ". Accept opens the gripper" * lets_go
        self.say("running", f"Trial {self.episodes + 1} is running{note}{accepting}")

    def _drive_to_the_end(self, recording: TrialRecording) -> Steps[_End]:
        try:
            while True:
                before = self.io.gate
                with suppress(TakenOver), self.driving() as held:
                    return (yield from self._drive(held, recording))
                if end := (yield from self._assist(before, recording)):
                    return replace(end, ran_its_course=False)
        except Interrupted as error:
            # On a keyboard, the key of a verdict also lets go of the dead-man.
            if end := self._verdict_of(self.io.take_button()):
                return replace(end, ran_its_course=False)
            # A collision can also silence a driver, or knock a camera. A takeover is a verdict.
            excused = error.equipment_fault and not (self._was_pressing() or recording.assisted)
            return _End(None if excused else False, f"interrupted: {error}", ran_its_course=False)

    def _assist(self, before: GateStatus, recording: TrialRecording) -> Steps[_End | None]:
        """Record the operator, whom nothing here stops. None once they have handed back."""
        io, takeover = self.io, Takeover(self.io, before)
        recording.assisted = self.taken_over = True
        try:
            while True:
                takeover.watch()
                if sample := self.poll_sample():
                    recording.add(sample, io.gate)
                if fault := io.fault() or self.unreadable or self._camera_fault():
                    raise Interrupted(fault.rstrip("."))
                if self.replay_under_way:
                    raise Interrupted("a replay began")
                button = io.take_button()
                if end := self._verdict_of(button) or self._end_by_itself(recording):
                    return end
                if button == "start" and not self._was_stalled():
                    takeover.press_start()
                if takeover.is_handed_back():
                    return None
                self.say("running", self._takeover_prompt(takeover.lapsed))
                yield
        finally:
            self.taken_over = False

    def _takeover_prompt(self, lapsed: bool) -> str:
        return (
            "That press could not be used, and has expired. " * lapsed
            + f"You have taken over trial {self.episodes + 1}. Press start to hand back"
            + ", and the policy may open the gripper" * self.fingers_are_closed()
            + ". Accept or reject ends it"
        )

    def _drive(self, held: Pose, recording: TrialRecording) -> Steps[_End]:
        io = self.io
        self._last_steps.clear()
        # What the operator has grasped is kept until the policy too asks for closed fingers.
        keeps_grasp = recording.assisted and self.fingers_hold_something()
        if recording.assisted:
            self.policy.runtime.reset()
            self._say_running(" again" + ", with your grasp until the policy agrees" * keeps_grasp)
        steering = Steering(io.rig, held, closed=keeps_grasp or self.fingers_are_closed())
        period_s = io.rig.actions.spec.period_s
        timeout_s = self._plan.timeout_s or (self.judge and self.judge.time_limit_s)
        end_s, late = math.inf, 0
        while True:
            sample = yield from self.next_sample(self.policy.look_ahead)
            if fault := self._camera_fault():
                raise Interrupted(fault, equipment_fault=True)
            if end := self._verdict_of(io.take_button()) or self._end_by_itself(recording):
                return end
            end_s = min(end_s, sample.stamp_s + (timeout_s or DEFAULT_TIMEOUT_S) - period_s / 2)
            if sample.stamp_s > end_s:
                return _End(False, "timed out")
            action, took_s = self._act(sample, steering.target)
            if action is None:
                # Its actions have run out. The gate holds the arm, and the policy soon gives up.
                self.late_actions += 1
                continue
            late = late + 1 if took_s > period_s else 0
            if late:
                self._drop(late, took_s, period_s)
                continue
            if keeps_grasp := keeps_grasp and not gripper_closes(float(action[6]), False):
                action = np.append(action[:6], 1.0)
            io.propose(steering.apply(action, sample.pose), steering.closed, sample.stamp_s)
            self._last_steps.append((sample.pose, steering.target))
            recording.add(sample, PolicyStep(steering.target, action))

    def _end_by_itself(self, recording: TrialRecording) -> _End | None:
        if self.judge and self.judge.success:
            return _End(True, "success")
        limit = recording.buffer.limit_reached()
        return _End(False, f"timed out, as {limit}") if limit else None

    def _act(self, sample: SyncedSample, target: Pose) -> tuple[np.ndarray | None, float]:
        """The policy's action, and the time that it took."""
        started_s = self.io.now().steady_s
        try:
            action = self.policy.runtime.act(self.policy.observation(sample, target))
        except PolicyFailure as failure:
            raise Interrupted(str(failure)) from None
        self.ticks += 1
        if action is not None and not np.isfinite(action).all():
            raise Interrupted("the policy gave a non-finite action")
        return action, self.io.now().steady_s - started_s

    @staticmethod
    def _verdict_of(button: Button | None) -> _End | None:
        if button == "accept":
            return _End(True, "success", accepted=True)
        return _End(False, "failure") if button == "reject" else None

    def _was_pressing(self) -> bool:
        steps = self._last_steps
        return (
            not self.io.gate.dry_run
            and len(steps) == _PRESSING_STEPS
            and all(pose.distance_m(target) > _PRESSING_LEAD_M for pose, target in steps)
            and steps[0][0].distance_m(steps[-1][0]) < _PRESSING_MOTION_M
        )

    def _drop(self, late_in_a_row: int, took_s: float, period_s: float) -> None:
        self.late_actions += 1
        problem = f"inference took {took_s * 1000:.0f} ms, and the period is {period_s * 1000:.0f}"
        if late_in_a_row >= _LATE_IN_A_ROW:
            raise Interrupted(f"{problem}. Use a faster backend or machine")
        self.say("running", f"Dropped a late action: {problem}", warning=True)
