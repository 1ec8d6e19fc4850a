"""Takes a learner's steps, so that a run that is killed and resumed is the same run."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

import numpy as np
from torch import Tensor

from pes_models.errors import InputError
from pes_models.networks.checkpoint_file import drop_checkpoint, read_checkpoint, write_checkpoint

CHECKPOINT_PERIOD_S = 20.0
LOSS_CHECK_STEPS = 10
"""Reading a loss makes a GPU wait, so not every one is read."""


class Resumable(Protocol):
    """Whatever has `done` so many of its `steps`, and can store how far it is."""

    steps: int
    done: int

    def state(self) -> dict[str, Tensor]: ...

    def restore(self, state: dict[str, Tensor]) -> None: ...


def resume(learner: Resumable, checkpoint: Path) -> dict[str, Tensor]:
    """Restore the learner from the checkpoint, if there is one. Returns what that holds."""
    if state := read_checkpoint(checkpoint):
        learner.restore(state)
    return state or {}


def take_steps(
    learner: Resumable,
    step: Callable[[np.random.Generator], Tensor],
    seed: int,
    checkpoint: Path,
    also_saved: Callable[[], dict[str, Tensor]] = dict,
) -> Iterator[Tensor]:
    """Call `step` until the learner is done, and yield each loss."""
    first, saved_s = learner.done, time.monotonic()
    for number in range(first, learner.steps):
        if time.monotonic() - saved_s >= CHECKPOINT_PERIOD_S and number > first:
            write_checkpoint(learner.state() | also_saved(), checkpoint)
            saved_s = time.monotonic()
        # Each step's randomness depends on nothing before it.
        loss = step(np.random.default_rng([seed, number]))
        if (number % LOSS_CHECK_STEPS == 0 or number + 1 == learner.steps) and not loss.isfinite():
            drop_checkpoint(checkpoint)
            raise InputError(
                f"Training diverged: the loss is not finite at step {number + 1}. "
                "Check the data's units."
            )
        yield loss
