"""Trials of a policy: go home, wait for start, run, judge, record."""

import math
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pes_models.dataset.folder import DatasetWriter, episode_paths
from pes_models.robot.geometry import Pose
from pes_models.runtime.chunks import PolicyFailure
from pes_ros.control.commands import SHUTTING_DOWN
from pes_ros.control.steering import Steering
from pes_ros.observation.assembler import SyncedSample
from pes_ros.sessions.driving import DrivingSession, Scene
from pes_ros.sessions.episode_buffer import EpisodeBuffer
from pes_ros.sessions.loading import LoadedPolicy
from pes_ros.sessions.session_io import Interrupted, SessionIO, Steps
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

    def obstacle(self) -> str | None:
        if self.replay_under_way:
            return "a replay is under way"
        if self.swapping:
            return "a new policy is loading"
        return self.policy.obstacle() or self._camera_fault()

    @property
    def wanted_restoration(self) -> RestorationInUse | None:
        """No trial runs until that is the `restoration` through which the samples come."""
        if not self._plan.monitored:
            return self.policy.restoration
        return self.verdict.restoration if self.verdict and self._is_judged() else self.restoration

    def _is_judged(self) -> bool:
        return self.verdict is not None and self.verdict.policy == self.policy.path

    def _camera_fault(self) -> str | None:
        if self._plan.monitored and not self._is_judged():
            return "the camera monitor has not judged the cameras, or has fallen silent"
        if self._plan.monitored and self.verdict and self.verdict.fault:
            return self.verdict.fault
        if self.wanted_restoration != self.restoration:
            return self.restoration_error or "the restoration of the cameras' views is changing"
        return None

    def _trial(self) -> Steps[None]:
        buffer, steps = EpisodeBuffer(self.io.rig), list[tuple[Pose, np.ndarray]]()
        policy, counts, number = self.policy, self._counts, self.episodes + 1
        restored = self.restoration.cameras if self.restoration else ()
        policy.runtime.reset()
        self._last_steps.clear()
        lets_go = self._plan.home_first and not self.io.rig.stands_in_for_operator
        self.say("running", f"Trial {number} is running" + ". Accept opens the gripper" * lets_go)
        log = policy.trial_log(restored, moved := self.moved)
        end = yield from self._drive_to_the_end(buffer, steps)
        if end.success is not None and self.moved != moved:
            end = replace(end, success=None, why="a camera was moved during it")
        if not steps or end.why.endswith(SHUTTING_DOWN):
            self.say("judged", f"The trial does not count: {end.why}", warning=True)
            return
        goes_home = end.ran_its_course and number != self._plan.count
        way_home = self.head_home(end.accepted) if goes_home else iter(())
        if self._writer:
            targets, actions = zip(*steps, strict=True)
            episode = buffer.episode(
                targets, actions, end.success, self.scene.scene if self.scene else None
            )
            log = replace(log, not_counted=end.why if end.success is None else None)
            yield from self.store(self._writer, replace(episode, trial=log, moved=moved), way_home)
        else:
            yield from way_home
        counts.add(end.success)
        if end.success is None:
            self.not_counted += 1
            self.say(
                "judged", f"The trial does not count: {end.why}. So far {counts}", warning=True
            )
        else:
            self.episodes, self.successes = number, self.successes + end.success
            self.say("judged", f"Trial {number}: {end.why}. So far {counts}")

    def _drive_to_the_end(
        self, buffer: EpisodeBuffer, steps: list[tuple[Pose, np.ndarray]]
    ) -> Steps[_End]:
        try:
            with self.driving() as held:
                return (yield from self._drive(held, buffer, steps))
        except Interrupted as error:
            # On a keyboard, the key of a verdict also lets go of the dead-man.
            if end := self._verdict_of(self.io.take_button()):
                return replace(end, ran_its_course=False)
            # A collision can also silence a driver, or knock a camera.
            excused = error.equipment_fault and not self._was_pressing()
            return _End(None if excused else False, f"interrupted: {error}", ran_its_course=False)

    def _drive(
        self, held: Pose, buffer: EpisodeBuffer, steps: list[tuple[Pose, np.ndarray]]
    ) -> Steps[_End]:
        io = self.io
        steering = Steering(io.rig, held, closed=self.fingers_are_closed())
        period_s = io.rig.actions.spec.period_s
        timeout_s = self._plan.timeout_s or (self.judge and self.judge.time_limit_s)
        end_s, late = math.inf, 0
        while True:
            sample = yield from self.next_sample()
            if fault := self._camera_fault():
                raise Interrupted(fault, equipment_fault=True)
            if end := self._verdict_of(io.take_button()):
                return end
            if self.judge and self.judge.success:
                return _End(True, "success")
            end_s = min(end_s, sample.stamp_s + (timeout_s or DEFAULT_TIMEOUT_S) - period_s / 2)
            if sample.stamp_s > end_s:
                return _End(False, "timed out")
            if limit := buffer.limit_reached():
                return _End(False, f"timed out, as {limit}")
            action, took_s = self._act(sample, steering.target)
            if action is None:
                # Its actions have run out. The gate holds the arm, and the policy soon gives up.
                self.late_actions += 1
                continue
            late = late + 1 if took_s > period_s else 0
            if late:
                self._drop(late, took_s, period_s)
                continue
            io.propose(steering.apply(action, sample.pose), steering.closed, sample.stamp_s)
            self._last_steps.append((sample.pose, steering.target))
            if self._writer or not steps:
                buffer.add(sample)
                steps.append((steering.target, action))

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
