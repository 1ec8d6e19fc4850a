"""Plays episodes in a pixel environment, from seeds that keep training and tests apart."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, SupportsFloat

import numpy as np

from pes_models.errors import InputError
from pes_models.rl.settings import FRAMES

Choose = Callable[[np.ndarray], np.ndarray]
"""From a stack (FRAMES, size, size, 3) to an action."""


class Environment(Protocol):
    """Gymnasium's interface, with uint8 frames (size, size, 3) and actions in [-1, 1]."""

    action_space: Any

    def reset(self, *, seed: int | None = None) -> tuple[np.ndarray, dict[str, Any]]: ...

    def step(
        self, action: np.ndarray
    ) -> tuple[np.ndarray, SupportsFloat, bool, bool, dict[str, Any]]: ...


@dataclass(frozen=True, eq=False)
class Step:
    """A step, in which `action` led from `before` to `frame`. A task may have no `success`."""

    before: np.ndarray
    action: np.ndarray
    reward: float
    frame: np.ndarray
    ended: bool
    last: bool
    success: bool | None


def episode_seed(seed: int, episode: int, training: bool) -> int:
    """An episode's seed: even for training and odd for tests, so that the two never meet."""
    drawn = int(np.random.SeedSequence([seed, episode]).generate_state(1)[0])
    return drawn & ~1 | (not training)


def play(environment: Environment, choose: Choose, seed: int) -> Iterator[Step]:
    frame, _ = environment.reset(seed=seed)
    stack, last = deque([frame] * FRAMES, maxlen=FRAMES), False
    while not last:
        action = choose(np.stack(stack))
        if not np.isfinite(action).all():
            raise InputError("The agent's action is not finite: its training has diverged.")
        frame, reward, ended, timed_out, facts = environment.step(action)
        if not np.isfinite(float(reward)):
            raise InputError(f"The environment gave the reward {reward}. It must be finite.")
        last, success = bool(ended or timed_out), facts.get("success")
        verdict = None if success is None else bool(success)
        yield Step(stack[-1], action, float(reward), frame, bool(ended), last, verdict)
        stack.append(frame)


def random_actions(count: int, random: np.random.Generator) -> Choose:
    return lambda stack: random.uniform(-1, 1, count).astype(np.float32)
