"""A trial's steps, the policy's and the operator's, gathered into an episode."""

from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from pes_models.dataset.episode import INTERVENTION, Episode
from pes_models.robot.geometry import Pose
from pes_ros.control.commands import Command, GateStatus
from pes_ros.observation.assembler import SyncedSample
from pes_ros.rig.schema import Rig
from pes_ros.sessions.episode_buffer import EpisodeBuffer
from pes_ros.sessions.labels import label_steps


class PolicyStep(NamedTuple):
    """The policy's action, and the pose that it asked for."""

    target: Pose
    action: np.ndarray


class TrialRecording:
    """A trial so far. Unless it is `stored`, only its first step is kept.

    An operator's step is the gate's status then, and is labelled as a demonstration's is.
    """

    def __init__(self, rig: Rig, stored: bool) -> None:
        self.assisted = False
        self.buffer = EpisodeBuffer(rig)
        self._rig, self._stored = rig, stored
        self._steps: list[PolicyStep | GateStatus] = []
        self._commands: list[Command] = []

    def add(self, sample: SyncedSample, step: PolicyStep | GateStatus) -> None:
        if self._steps and not self._stored:
            return
        # In lockstep, whoever gets the arm is given the last instant once more.
        if self._steps and sample.stamp_s == self.buffer.samples[-1].stamp_s:
            self._steps[-1] = step
        else:
            self.buffer.add(sample)
            self._steps.append(step)

    def on_teleop(self, command: Command) -> None:
        if self._stored:
            self._commands.append(command)

    def episode(self, success: bool | None, scene: dict[str, Any] | None) -> Episode:
        marks = [isinstance(step, GateStatus) for step in self._steps]
        labels: list[tuple[Pose, np.ndarray]] = []
        for _, run in groupby(marks):
            span = slice(len(labels), len(labels) + len(list(run)))
            labels += self._labels(self.buffer.samples[span], self._steps[span])
        targets, actions = zip(*labels, strict=True)
        episode = self.buffer.episode(targets, actions, success, scene)
        if not self.assisted:
            return episode
        return replace(episode, extras={**episode.extras, INTERVENTION: np.array(marks)})

    def _labels(
        self, samples: list[SyncedSample], steps: list[PolicyStep | GateStatus]
    ) -> list[tuple[Pose, np.ndarray]]:
        """The targets and actions of a run of steps that had one driver."""
        if not (gates := [step for step in steps if isinstance(step, GateStatus)]):
            return [step for step in steps if isinstance(step, PolicyStep)]
        since_s = samples[0].stamp_s - self._rig.actions.spec.period_s
        if first := next((one for one in self._commands if one.stamp_s >= since_s), None):
            # Teleop starts from the arm. Taking back the policy's lead is no move of the operator.
            gates[0] = replace(gates[0], target=tuple(first.pose.as_array().tolist()))
        return list(zip(*label_steps(self._rig, samples, gates, self._commands), strict=True))
