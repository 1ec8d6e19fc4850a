"""A bag of a rig's topics as an episode, made as the live recorder makes it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pes_calibration.restore.stored_snapshot import for_episode
from pes_models.dataset.episode import Episode
from pes_models.dataset.gaps import GAP_PERIODS
from pes_models.exchange.importer import FieldError, trajectory_id
from pes_ros.bags.clock.timing import Clock
from pes_ros.bags.commands import Commands, latest, measured_motion, recorded_commands, statuses
from pes_ros.bags.gripper import closing_steps, gripper_commands
from pes_ros.bags.playback import Playback
from pes_ros.bags.sensors import read_sensors
from pes_ros.bags.snapshots import first_snapshot
from pes_ros.bags.storage.bag import Bag
from pes_ros.control.commands import Command, GateStatus
from pes_ros.rig.schema import Rig
from pes_ros.sessions.labels import label_steps
from pes_ros.topics import SCENE_STATUS, SceneStatus

_NO_GATE = GateStatus(mode="driving")
_CLIPPED_SHARE = 0.1


def convert(bag: Bag, rig: Rig, whole_rig: Rig, motion: bool, remarks: list[str]) -> Episode:
    """Make an episode of a bag.

    `rig` is `whole_rig` with only the cameras to keep. `motion` labels without commands.
    """
    sensors = read_sensors(bag, whole_rig, [camera.name for camera in rig.cameras], remarks)
    clock, playback = sensors.clock, Playback(bag, sensors, rig, whole_rig)
    if motion:
        commanded = measured_motion(sensors.poses, rig)
        if rig.actions.reference == "measured":
            remarks.append(
                "its labels are motion, which falls short when added to a pose that lags. "
                "Set actions.reference to target in the rig"
            )
    else:
        commanded = recorded_commands(bag, rig, clock, remarks)
    buffer, due_s = playback.record(commanded.window_s, remarks)
    steps_s = [sample.stamp_s for sample in buffer.samples]
    commands = _commands_in_force(commanded, rig, steps_s[0], steps_s[-1])
    gate_states = [latest(commanded.gate_states, time_s) or _NO_GATE for time_s in due_s]
    scene = latest(statuses(bag, SCENE_STATUS, SceneStatus, clock), due_s[-1])
    success, start = (scene.success, scene.scene) if scene else (None, None)
    episode = buffer.episode(
        *label_steps(rig, buffer.samples, gate_states, commands), success, start
    )
    if all(command.closed is None for command in commands):
        episode.action[:, 6] = np.where(_closed(bag, episode, rig, clock, remarks), 1, -1)
    remarks += _doubts(episode, rig, commanded.source)
    snapshot = for_episode(first_snapshot(bag, sensors, rig, buffer.samples[0], remarks))
    return replace(episode, id=trajectory_id(episode.action, episode.pose), snapshot=snapshot)


def _commands_in_force(
    commanded: Commands, rig: Rig, first_s: float, last_s: float
) -> list[Command]:
    period_s = rig.actions.spec.period_s
    commands = sorted(commanded.commands, key=lambda command: command.stamp_s)
    if commands[0].stamp_s > last_s + period_s:
        raise FieldError(commanded.source, "begins only after the last step. Check its stamps")
    if not commanded.latched:
        return commands
    ends_s = [*(command.stamp_s for command in commands[1:]), last_s + 2 * period_s]
    return [
        repeat
        for command, end_s in zip(commands, ends_s, strict=True)
        for repeat in _repeats(command, first_s - 2 * period_s, min(end_s, ends_s[-1]), period_s)
    ]


def _repeats(command: Command, first_s: float, end_s: float, period_s: float) -> Iterator[Command]:
    """The command, and once a period through a silence that follows it."""
    yield command
    if end_s - command.stamp_s > GAP_PERIODS * period_s:
        for stamp_s in np.arange(end_s - period_s, max(command.stamp_s, first_s), -period_s):
            yield replace(command, stamp_s=float(stamp_s))


def _closed(bag: Bag, episode: Episode, rig: Rig, clock: Clock, remarks: list[str]) -> np.ndarray:
    at_first = bool(episode.action[0, 6] > 0)
    if commands := gripper_commands(bag, rig, clock):
        # The answer to an observation comes a little after it.
        commanded = [
            latest(commands, time_s) for time_s in episode.stamps_s + 0.5 / rig.actions.rate_hz
        ]
        return np.array([at_first if closed is None else closed for closed in commanded])
    remarks.append(
        f"it has no gripper commands on '{rig.gripper.command}', so they are inferred from the "
        "fingers' movement"
    )
    return closing_steps(episode.gripper_width_m, rig.gripper.max_width_m, at_first)


def _doubts(episode: Episode, rig: Rig, source: str) -> Iterator[str]:
    """Signs that the labels do not describe what the arm did."""
    if (np.abs(episode.action[:, :6]).max(axis=1) >= 1).mean() > _CLIPPED_SHARE:
        yield (
            f"over {_CLIPPED_SHARE:.0%} of its actions are at the limit. If the arm moved faster "
            "than the rig's action scales allow, raise them"
        )
    leads_m = np.linalg.norm(episode.target[:, :3] - episode.pose[:, :3], axis=1)
    if leads_m.max() > rig.limits.max_lead_m:
        yield (
            f"the target from '{source}' is {leads_m.max() * 100:.0f} cm from the arm at step "
            f"{leads_m.argmax()}. Check the rig's frames and offsets. If something else moved the "
            "arm, pass --actions motion"
        )
