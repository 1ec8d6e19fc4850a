"""Scripted demonstrations, disturbed on purpose so that they show how to recover."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from pes_models.episode import Episode, Setup
from pes_models.errors import InputError
from pes_sim.experts import expert_command
from pes_sim.placements import training_placement
from pes_sim.recording import Step, assemble
from pes_sim.workers import map_in_worlds
from pes_sim.world import World

NOISE_SCALE = np.array([0.01, 0.01, 0.008, 0.02, 0.02, 0.04])
"""Standard deviations of the disturbance on the target: metres along, then radians about, xyz."""
NOISE_MEMORY_S = 0.25
HOLD_S = 0.2
"""How long a demonstration must stay successful, so that a slightly different replay is too."""
_ATTEMPTS = 10


def demonstrate(world: World, placement: int) -> Episode:
    """One try by the expert, successful or not. The labels are its undisturbed commands."""
    world.reset(placement)
    scene, actions = world.scene(), world.setup.actions
    rng = np.random.default_rng([placement, 1])
    kept = math.exp(-actions.period_s / NOISE_MEMORY_S)
    noise: np.ndarray = rng.normal(0, NOISE_SCALE)
    steps: list[Step] = []
    target, held, hold = world.pose(), 0, math.ceil(HOLD_S * actions.rate_hz)
    while held < hold and len(steps) < world.horizon:
        seen, command = world.observe(), expert_command(world)
        label = actions.action(command.target, command.closed, seen.pose, target)
        noise = kept * noise + math.sqrt(1 - kept**2) * rng.normal(0, NOISE_SCALE)
        disturbed = command.target.moved(noise[:3], noise[3:])
        executed = actions.action(disturbed, command.closed, seen.pose, target)
        target = actions.target(executed, seen.pose, target)
        steps.append(Step(seen, target, label))
        world.step(target, command.closed)
        held = held + 1 if world.success() else 0
    return assemble(world.setup, steps, scene, success=held == hold)


def demonstrations(
    setup: Setup, count: int, seed: int = 0, workers: int | None = None
) -> Iterator[tuple[Episode, int]]:
    """`count` successful episodes in a fixed order, each with the tries that it took."""
    job = partial(_first_success, seed=seed)
    return map_in_worlds(setup, job, range(count), workers)


def _first_success(world: World, index: int, seed: int) -> tuple[Episode, int]:
    for attempt in range(_ATTEMPTS):
        episode = demonstrate(world, training_placement(seed, index * _ATTEMPTS + attempt))
        if episode.success:
            return episode, attempt + 1
    raise InputError(
        f"The expert failed {_ATTEMPTS} times in a row at '{world.setup.task}'. "
        "Use the default action scale and rate."
    )
