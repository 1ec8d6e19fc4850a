"""Scripted demonstrations: disturbed so that they show how to recover, or else human-like."""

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
from pes_sim.experts.human_like import HumanLike
from pes_sim.placements import training_placement
from pes_sim.recording import Step, assemble
from pes_sim.workers import map_and_share
from pes_sim.world import World

HOLD_S = 0.2
"""How long a demonstration must stay successful, so that a slightly different replay is too."""
SLIP_SHARES = {"stack": 0.5, "can": 0.4, "square": 0.3}
"""The share of each task's demonstrations that have a slip. The other tasks do without."""
_ATTEMPTS = 10


def demonstrate(
    world: World, placement: int, with_slip: bool = False, human_like: bool = False
) -> Episode:
    """One try by the expert, successful or not. The labels are its undisturbed commands.

    A `human_like` one has no clean labels: they are what was executed. Its pauses cost no time.
    """
    world.reset(placement)
    scene, actions = world.scene(), world.setup.actions
    disturb = Disturbance(placement, actions.period_s, with_slip)
    person = HumanLike(placement, actions.period_s)
    steps: list[Step] = []
    closes = []
    target, held, hold = world.pose(), 0, math.ceil(HOLD_S * actions.rate_hz)
    while held < hold and len(steps) - person.paused_steps < world.horizon:
        seen, command = world.observe(), expert_command(world)
        if human_like:
            command = disturbed = person(command, seen.pose)
        else:
            disturbed = disturb(command)
        label = actions.action(command.target, command.closed, seen.pose, target)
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
    human_like: bool = False,
) -> Iterator[tuple[Episode, int]]:
    """Yield `count` successful episodes in a fixed order, each with the tries that it took."""
    job = partial(first_success, seed=seed, human_like=human_like)
    with closing(map_and_share(setup, job, range(count), snapshot, workers)) as results:
        for (episode, tries), taken in results:
            yield replace(episode, snapshot=taken), tries


def first_success(
    world: World, index: int, seed: int, slip_share: float | None = None, human_like: bool = False
) -> tuple[Episode, int]:
    """Demonstration number `index`. `slip_share` of the numbers, evenly spread, have a slip."""
    share = SLIP_SHARES.get(world.setup.task, 0.0) if slip_share is None else slip_share
    with_slip = not human_like and math.floor((index + 1) * share) > math.floor(index * share)
    for attempt in range(_ATTEMPTS):
        placement = training_placement(seed, index * _ATTEMPTS + attempt)
        episode = demonstrate(world, placement, with_slip, human_like)
        if episode.success:
            return episode, attempt + 1
    raise InputError(
        f"The expert failed {_ATTEMPTS} times in a row at '{world.setup.task}'. "
        "Use the default action scale and rate."
    )
