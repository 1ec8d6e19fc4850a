"""Plays a policy's chunks of actions: asks ahead, drops the steps that are past, and joins them.

It has no clock. The caller asks for one action in each control step, and times are counts of those.
"""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

Predict = Callable[[], np.ndarray]
"""Computes a chunk (steps, values), whose first row is for the step at which it was asked for."""

_MOST_STALLS = 2
_MOST_FADE_STEPS = 4
_RESERVE_PER_DELAY = 1.5


class PolicyFailure(Exception):
    """The policy cannot go on, through its own fault, so the arm stops and the attempt fails."""


class Inference(Protocol):
    """Where chunks are computed, and when they arrive."""

    def ask(self, predict: Predict) -> None:
        """Begin a chunk. The answer to any earlier question is never given."""

    def answer(self, wait: bool) -> np.ndarray | None:
        """The chunk, if it is there. With `wait`, it may take most of a control step over that."""


class DelayedInference:
    """Computes at once, and answers `steps` control steps later, as a slower machine would."""

    def __init__(self, steps: int = 0) -> None:
        self._steps = self._left = steps
        self._chunk: np.ndarray | None = None

    def ask(self, predict: Predict) -> None:
        self._chunk, self._left = predict(), self._steps

    def answer(self, wait: bool) -> np.ndarray | None:
        self._left -= 1
        return self._chunk if self._left < 0 else None


class ChunkPlayer:
    """Gives one action for each control step.

    It asks for a chunk every `execute_steps`, which is half a chunk if None, and sooner if the
    answer would else come too late. By default an answer comes within the step that asks for it.

    Attributes:
        started: Whether a chunk has come since the last reset.
        waited: For how many steps the first chunk has been waited for.
    """

    def __init__(
        self, execute_steps: int | None = None, inference: Inference | None = None
    ) -> None:
        self._execute_steps = execute_steps
        self._inference = inference or DelayedInference()
        self.reset()

    def reset(self) -> None:
        """Forget every action, and the chunk that is on its way."""
        self.started, self.waited = False, 0
        self._plan = np.empty((0, 0))
        self._asking = False
        self._since_asked = self._delay = self._chunk_steps = self._stalls = 0

    @property
    def may_ask(self) -> bool:
        """Whether the next step may ask for a chunk. If not, nothing looks at its observation."""
        return self._asking or self._is_due()

    def next_action(self, predict: Predict) -> np.ndarray | None:
        """This step's action. None before the first chunk, and in a step for which none is left.

        `predict` is for this step's observation. It raises PolicyFailure if a stall lasts.
        """
        if self._asking:
            self._collect()
        if not self._asking and self._is_due():
            self._asking, self._since_asked = True, 0
            self._inference.ask(predict)
            self._collect()
        self._since_asked += 1
        if not self.started:
            self.waited += 1
            return None
        if not len(self._plan):
            self._stall()
            return None
        action, self._plan, self._stalls = self._plan[0], self._plan[1:], 0
        return action

    def _is_due(self) -> bool:
        execute_steps = self._execute_steps or math.ceil(self._chunk_steps / 2)
        reserve = math.ceil(_RESERVE_PER_DELAY * self._delay)
        return self._since_asked >= execute_steps or len(self._plan) <= reserve

    def _collect(self) -> None:
        # A policy that is quick enough is waited for, and then acts as it does in an evaluation.
        just_asked = self._since_asked == 0
        chunk = self._inference.answer(just_asked and not (self._delay and len(self._plan)))
        if chunk is None:
            return
        self._asking, self._delay, self._chunk_steps = False, self._since_asked, len(chunk)
        if not self.started:
            # The arm has stood still, so none of the first chunk is past.
            self.started, self._since_asked = True, 0
        self._plan = _joined(self._plan, chunk[self._since_asked :], self._delay)

    def _stall(self) -> None:
        self._stalls += 1
        if self._stalls > _MOST_STALLS:
            delay = max(self._delay, self._since_asked if self._asking else 0)
            raise PolicyFailure(
                f"the policy's actions ran out: an answer holds {self._chunk_steps} steps, and "
                f"takes {delay} or more. It may take half as many as it holds. Use longer chunks "
                "or a faster machine"
            )


def _joined(old: np.ndarray, new: np.ndarray, delay: int) -> np.ndarray:
    """`new`, faded in from `old`. The later it comes, the further the two may have parted."""
    steps = min(len(old), len(new), delay, _MOST_FADE_STEPS)
    if not steps:
        return new
    share = (np.arange(1, steps + 1) / (steps + 1))[:, None]
    faded = share * new[:steps] + (1 - share) * old[:steps]
    return np.concatenate([faded.astype(new.dtype), new[steps:]])
