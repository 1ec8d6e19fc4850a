"""Trials of a policy: home, confirm the scene, run, judge, record."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pes_models.dataset import DatasetWriter, episode_paths
from pes_models.geometry import Pose
from pes_models.rates import SuccessRate
from pes_ros.control.commands import SHUTTING_DOWN
from pes_ros.control.steering import Steering
from pes_ros.sessions.link import Interrupted, Link, Steps
from pes_ros.sessions.loading import LoadedPolicy
from pes_ros.sessions.session import Session
from pes_ros.sessions.take import Take
from pes_ros.topics import CameraVerdict

DEFAULT_TIMEOUT_S = 30.0
_LATE_IN_A_ROW = 3


@dataclass(frozen=True)
class TrialPlan:
    """`count` 0 goes on for ever. `timeout_s` 0 takes the scene's limit, or else the default.

    A `monitored` policy runs only while the camera monitor says that its cameras are right.
    """

    count: int = 0
    timeout_s: float = 0.0
    out: Path | None = None
    home_first: bool = True
    monitored: bool = False


class Trials(Session):
    source = "policy"

    def __init__(self, link: Link, policy: LoadedPolicy, plan: TrialPlan) -> None:
        super().__init__(link)
        self.ticks = 0
        self.late_actions = 0
        self.policy = policy
        self.swapping = False
        self.replay_under_way = False
        self.verdict: CameraVerdict | None = None
        self._tally = (0, 0)
        self._plan = plan
        self._writer = DatasetWriter(plan.out, link.rig.setup) if plan.out else None
        self._earlier_trials = len(episode_paths(plan.out)) if plan.out else 0

    def run(self) -> Steps[None]:
        while not self._plan.count or self.episodes < self._plan.count:
            yield from self._prepare()
            yield from self._trial()
        self.say("finished", f"Finished. {self.outcome}")

    def switch_to(self, policy: LoadedPolicy) -> None:
        """Only between trials. The new policy starts a success rate of its own."""
        self.policy, self._tally = policy, (0, 0)

    def obstacle(self) -> str | None:
        if self.replay_under_way:
            return "a replay is under way"
        return "a new policy is loading" if self.swapping else self._camera_fault()

    def _camera_fault(self) -> str | None:
        if not self._plan.monitored:
            return None
        if self.verdict is None or self.verdict.policy != self.policy.path:
            return "the camera monitor has not judged the cameras, or has fallen silent"
        return self.verdict.fault

    def _prepare(self) -> Steps[None]:
        """An obstacle starts it over, since a repair moves the arm and the objects."""
        while True:
            yield from self._wait_until_clear()
            if self._plan.home_first:
                yield from self.go_home()
            if self.obstacle():
                continue
            yield from self._set_scene()
            if (yield from self.wait_to_start()):
                return

    def _wait_until_clear(self) -> Steps[None]:
        yield from self.wait_for_sensors()
        while fault := self.obstacle():
            self.say("blocked", f"Waiting: {fault}", warning=True)
            self.look()
            yield

    def _set_scene(self) -> Steps[None]:
        self.ask_for_scene(self._earlier_trials + self.episodes, "trial")
        self.say("waiting", f"Set the scene for trial {self.episodes + 1}, then confirm")
        while not (self.scene or self.obstacle() or self.link.take_button() == "start"):
            self.look()
            yield

    def _trial(self) -> Steps[None]:
        take, steps = Take(self.link.rig), list[tuple[Pose, np.ndarray]]()
        self.policy.runtime.reset()
        self.say("running", f"Trial {self.episodes + 1} is running")
        try:
            with self.driving() as held:
                success, why = yield from self._drive(held, take, steps)
        except Interrupted as error:
            success, why = False, f"interrupted: {error}"
        if not steps or why.endswith(SHUTTING_DOWN):
            self.say("judged", f"The trial does not count: {why}", warning=True)
            return
        self.episodes += 1
        self.successes += success
        self._tally = (self._tally[0] + success, self._tally[1] + 1)
        if self._writer:
            targets, actions = zip(*steps, strict=True)
            self._writer.add(
                take.episode(targets, actions, success, self.scene.scene if self.scene else None)
            )
        rate = SuccessRate(*self._tally)
        self.say("judged", f"Trial {self.episodes}: {why}. So far {rate}")

    def _drive(
        self, held: Pose, take: Take, steps: list[tuple[Pose, np.ndarray]]
    ) -> Steps[tuple[bool, str]]:
        link = self.link
        steering = Steering(link.rig, held, closed=bool(link.gate.closed))
        period_s = link.rig.actions.spec.period_s
        timeout_s = self._plan.timeout_s or (self.scene and self.scene.time_limit_s)
        end_s, late = math.inf, 0
        while True:
            snapshot = yield from self.next_snapshot()
            if fault := self._camera_fault():
                raise Interrupted(fault)
            button = link.take_button()
            if button == "accept" or (self.scene and self.scene.success):
                return True, "success"
            if button == "reject":
                return False, "failure"
            end_s = min(end_s, snapshot.stamp_s + (timeout_s or DEFAULT_TIMEOUT_S) - period_s / 2)
            if snapshot.stamp_s > end_s:
                return False, "timed out"
            started_s = link.now().steady_s
            action = self.policy.runtime.act(snapshot.observation(self.policy.cameras))
            took_s = link.now().steady_s - started_s
            self.ticks += 1
            if not np.isfinite(action).all():
                raise Interrupted("the policy gave a non-finite action")
            late = late + 1 if took_s > period_s else 0
            if late:
                self._drop(late, took_s, period_s)
                continue
            link.propose(steering.apply(action, snapshot.pose), steering.closed, snapshot.stamp_s)
            if self._writer or not steps:
                take.add(snapshot)
                steps.append((steering.target, action))

    def _drop(self, late_in_a_row: int, took_s: float, period_s: float) -> None:
        self.late_actions += 1
        problem = f"inference took {took_s * 1000:.0f} ms, and the period is {period_s * 1000:.0f}"
        if late_in_a_row >= _LATE_IN_A_ROW:
            raise Interrupted(f"{problem}. Use a faster backend or machine")
        self.say("running", f"Dropped a late action: {problem}", warning=True)
