"""Scripted demonstrations, disturbed on purpose so that they show how to recover."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from pes_models.dataset.episode import GRIPPER_COMMAND, Episode, Setup
from pes_models.dataset.snapshot_files import NewSnapshot
from pes_models.errors import InputError
from pes_sim.experts import expert_command
from pes_sim.experts.disturbance import Disturbance
from pes_sim.placements import training_placement
from pes_sim.recording import Step, assemble
from pes_sim.workers import map_and_share
from pes_sim.world import World

HOLD_S = 0.2
"""How long a demonstration must stay successful, so that a slightly different replay is too."""
SLIP_SHARES = {"stack": 0.5, "can": 0.4}
"""The share of each task's demonstrations that have a slip. The other tasks do without."""
_ATTEMPTS = 10


def demonstrate(world: World, placement: int, with_slip: bool = False) -> Episode:
    """One try by the expert, successful or not. The labels are its undisturbed commands."""
    world.reset(placement)
    scene, actions = world.scene(), world.setup.actions
    disturb = Disturbance(placement, actions.period_s, with_slip)
    steps: list[Step] = []
    closes = []
    target, held, hold = world.pose(), 0, math.ceil(HOLD_S * actions.rate_hz)
    while held < hold and len(steps) < world.horizon:
        seen, command = world.observe(), expert_command(world)
        label = actions.action(command.target, command.closed, seen.pose, target)
        disturbed = disturb(command)
        executed = actions.action(disturbed.target, disturbed.closed, seen.pose, target)
        target = actions.target(executed, seen.pose, target)
        steps.append(Step(seen, target, label))
        closes.append(executed[6])
        world.step(target, disturbed.closed)
        held = held + 1 if world.success() else 0
    episode = assemble(world.setup, steps, scene, success=held == hold)
    return replace(episode, extras={GRIPPER_COMMAND: np.array(closes)}) if with_slip else episode


def demonstrations(
    setup: Setup,
    count: int,
    seed: int = 0,
    workers: int | None = None,
    snapshot: Callable[[World], NewSnapshot] | None = None,
) -> Iterator[tuple[Episode, int]]:
    """Yield `count` successful episodes in a fixed order, each with the tries that it took."""
    job = partial(first_success, seed=seed)
    with closing(map_and_share(setup, job, range(count), snapshot, workers)) as results:
        for (episode, tries), taken in results:
            yield replace(episode, snapshot=taken), tries


def first_success(
    world: World, index: int, seed: int, slip_share: float | None = None
) -> tuple[Episode, int]:
    """Demonstration number `index`. `slip_share` of the numbers, evenly spread, have a slip."""
    share = SLIP_SHARES.get(world.setup.task, 0.0) if slip_share is None else slip_share
    with_slip = math.floor((index + 1) * share) > math.floor(index * share)
    for attempt in range(_ATTEMPTS):
        placement = training_placement(seed, index * _ATTEMPTS + attempt)
        episode = demonstrate(world, placement, with_slip)
        if episode.success:
            return episode, attempt + 1
    raise InputError(
        f"The expert failed {_ATTEMPTS} times in a row at '{world.setup.task}'. "
        "Use the default action scale and rate."
    )
