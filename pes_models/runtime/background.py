"""Computes chunks beside the control loop, which must never wait for a slow policy."""

import queue
import threading
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from typing import Any, TypeVar

import numpy as np

from pes_models.runtime.chunks import Predict

Result = TypeVar("Result")
# What is left of the period is for the rest of the step.
_WAIT_SHARE = 0.7


class BackgroundInference:
    """Runs a policy's calls in order, in one thread. An error comes with the answer.

    Unlike an executor's thread, this one does not keep the process alive if a policy hangs.
    """

    def __init__(self, period_s: float) -> None:
        self._wait_s = _WAIT_SHARE * period_s
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]
        self._jobs = queue.SimpleQueue()
        self._chunk: Future[np.ndarray] = Future()
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, call: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        self._jobs.put((future, call))
        return future

    def ask(self, predict: Predict) -> None:
        self._chunk.cancel()
        self._chunk = self.submit(predict)

    def answer(self, wait: bool) -> np.ndarray | None:
        done, _ = futures.wait([self._chunk], self._wait_s if wait else 0)
        return self._chunk.result() if done else None

    def close(self) -> None:
        """The thread ends once it has done what it was given."""
        self._jobs.put(None)

    def _work(self) -> None:
        for future, call in iter(self._jobs.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except Exception as error:
                    future.set_exception(error)
