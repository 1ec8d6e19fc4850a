"""Replays episodes in simulation, with the class that also drives a real arm."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from pes_models.dataset.episode import Episode, Setup
from pes_models.dataset.snapshot_files import NewSnapshot
from pes_models.errors import InputError
from pes_models.replay.controller import Replay, ReplaySettings
from pes_models.replay.recording import ReplayRecording
from pes_sim.workers import map_and_share
from pes_sim.world import World

Offset = tuple[float, float, float]
NO_OFFSET = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class ReplayJob:
    """A source episode, the steps to settle at, and deliberate errors for studies.

    Attributes:
        arm_offset_m: The arm follows the source's path offset by this, as after a bad
            calibration. The stored poses and errors are the true ones.
        object_offset_m: The objects start this far from where they were.
    """

    source: Episode
    settle_steps: Collection[int] = ()
    arm_offset_m: Offset = NO_OFFSET
    object_offset_m: Offset = NO_OFFSET


def replay_episode(world: World, job: ReplayJob) -> Episode:
    """The job's source as `world`'s cameras see it. `.replay.failure` is set if that failed."""
    source, period_s = job.source, world.setup.actions.period_s
    world.restore(source.scene or {})
    if any(job.object_offset_m):
        world.displace_objects(job.object_offset_m)
    replay = Replay(_with_offset(source, job.arm_offset_m), ReplaySettings(), job.settle_steps)
    recording = ReplayRecording(source, world.setup)
    ticks = 0
    while not replay.done:
        now_s, pose, width_m = ticks * period_s, world.pose(), world.gripper_width_m()
        command = replay.update(now_s, pose, width_m)
        if command.capture is not None:
            images = dict(zip(world.setup.camera_names, world.observe().images, strict=True))
            recording.add(command, images, now_s, pose, width_m)
        world.step(command.target, command.closed)
        ticks += 1
    episode = recording.episode(world.success(), replay.failure)
    if episode is None:
        raise InputError(f"Episode {source.id} cannot be replayed. {replay.failure}")
    return episode


def replay_episodes(
    setup: Setup,
    jobs: Sequence[ReplayJob],
    workers: int | None = None,
    snapshot: Callable[[World], NewSnapshot] | None = None,
) -> Iterator[Episode]:
    """`replay_episode` for each job, in order, in worlds with this set-up."""
    with closing(map_and_share(setup, replay_episode, jobs, snapshot, workers)) as results:
        yield from (replace(episode, snapshot=taken) for episode, taken in results)


def _with_offset(source: Episode, offset_m: Offset) -> Episode:
    offset = np.pad(offset_m, (0, 4))
    return replace(source, pose=source.pose + offset, target=source.target + offset)
