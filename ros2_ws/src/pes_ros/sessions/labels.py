"""The target and the action label of each recorded step, from the commands that the gate took."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from pes_models.dataset.gaps import GAP_PERIODS
from pes_models.robot.geometry import Pose
from pes_ros.control.commands import Command, GateStatus
from pes_ros.observation.assembler import SyncedSample
from pes_ros.rig.schema import Rig

_RUN_BREAK_PERIODS = 4
_BEAT_GAIN = 0.05
_SAME_S = 1e-5


def label_steps(
    rig: Rig,
    samples: Sequence[SyncedSample],
    gate_states: Sequence[GateStatus],
    commands: Sequence[Command],
) -> tuple[list[Pose], list[np.ndarray]]:
    """Each sample's target and action label.

    A label is always one control period's worth of motion, however the steps were spaced.

    So adding up the labels gives the targets, except across a gap, and where the gate latched.
    """
    spec = rig.actions.spec
    period_s, on_target = spec.period_s, spec.reference == "target"
    commands = sorted(commands, key=lambda command: command.stamp_s)
    closed = gate_states[0].closed
    if closed is None:
        closed = samples[0].gripper_width_m < 0.9 * rig.gripper.max_width_m
    targets: list[Pose] = []
    actions: list[np.ndarray] = []
    at_s = last_stamp_s = -np.inf
    for sample, gate in zip(samples, gate_states, strict=True):
        stamp_s = sample.stamp_s
        held = Pose.from_array(gate.target) if gate.target else sample.pose
        if on_target and stamp_s - last_stamp_s <= GAP_PERIODS * period_s:
            # A 30 Hz camera spaces 20 Hz steps unevenly, which must not look like uneven speed.
            # So labels are read off an even beat, which follows the stamps only slowly.
            ahead_s = (1 - _BEAT_GAIN) * (at_s + period_s - stamp_s)
            at_s = stamp_s + min(max(ahead_s, -period_s), period_s)
            last = targets[-1]
        else:
            at_s = stamp_s
            earlier = _command_at(commands, at_s - period_s, period_s, held)
            last = earlier.pose if earlier else held
        resting = (held if gate.mode == "holding" else last) if on_target else sample.pose
        if command := _command_at(commands, at_s, period_s, resting):
            target = command.pose
            closed = closed if command.closed is None else command.closed
        else:
            # Nobody drives, so the label is "stay", wherever the gate has latched.
            last = target = resting
        targets.append(target)
        actions.append(spec.action(target, closed, sample.pose, last))
        last_stamp_s = stamp_s
    return targets, actions


def _command_at(
    commands: Sequence[Command], stamp_s: float, period_s: float, resting: Pose
) -> Command | None:
    """The command at an instant, interpolated, since teleop and the cameras tick out of step.

    The first of a run is approached from `resting`, and the last stands for one period.
    """
    index = bisect_left(commands, stamp_s - _SAME_S, key=lambda command: command.stamp_s)
    before = commands[index - 1] if index else None
    after = commands[index] if index < len(commands) else None
    if after and after.stamp_s <= stamp_s + _SAME_S:
        return after
    if not (before and after and after.stamp_s - before.stamp_s < _RUN_BREAK_PERIODS * period_s):
        if before and stamp_s - before.stamp_s < period_s - _SAME_S:
            return before
        if after is None or after.stamp_s - stamp_s > period_s - _SAME_S:
            return None
        before = Command(resting, None, after.stamp_s - period_s, after.frame)
    share = (stamp_s - before.stamp_s) / (after.stamp_s - before.stamp_s)
    translation, rotvec = before.pose.offset_to(after.pose)
    pose = before.pose.moved(share * translation, share * rotvec)
    return Command(pose, (after if share > 0.5 else before).closed, stamp_s, after.frame)
