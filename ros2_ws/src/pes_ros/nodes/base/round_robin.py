"""An executor for releases without the events executor: Humble, and early Jazzy."""

import inspect
from collections import deque
from dataclasses import dataclass
from typing import Any

from rclpy.context import Context
from rclpy.executors import ShutdownException, SingleThreadedExecutor, TimeoutException
from rclpy.task import Task


@dataclass
class _Queued:
    task: Task
    behind: set[Any] | None = None
    """The subscriptions, services and so on that may still hold a message older than the task."""
    rounds: int = 0

    def note_round(self, served: set[Any]) -> None:
        self.rounds += 1
        busy = served if self.behind is None else self.behind & served
        self.behind = {one for one in busy if _depth(one) > self.rounds}


class RoundRobinExecutor(SingleThreadedExecutor):
    """Takes one message from each source in turn, and runs a task after those that were waiting.

    The plain executor runs tasks first, so a `Backlog` would always look empty. It also starts
    from its first subscription whenever the timeout changes, so a busy topic could starve a stop.
    """

    def __init__(self, *, context: Context | None = None) -> None:
        super().__init__(context=context)
        self._for_next_round: list[_Queued] = []
        self._queued: list[_Queued] = []
        self._due: deque[Task] = deque()
        self._served: set[Any] = set()

    def create_task(self, callback: Any, *args: Any, **kwargs: Any) -> Task:
        if inspect.iscoroutinefunction(callback):
            # Only rclpy's own queue resumes a coroutine.
            return super().create_task(callback, *args, **kwargs)
        task: Task = Task(callback, args, kwargs, executor=self)
        self._for_next_round.append(_Queued(task))
        return task

    def spin_once(self, timeout_sec: float | None = None) -> None:
        task = self._next_in_turn()
        if task is None and timeout_sec != 0:
            task, _ = self._wait_for_work(timeout_sec)
        if task is not None:
            task()
            if error := task.exception():
                raise error

    def _next_in_turn(self) -> Task | None:
        while not self._due:
            if not self._served:
                self._queued += self._for_next_round
                self._for_next_round = []
            # While the timeout stays at zero, rclpy goes on with its round, and then times out.
            task, source = self._wait_for_work(0.0)
            if task is not None:
                self._served.add(source)
                return task
            served, self._served = self._served, set()
            for one in self._queued:
                one.note_round(served)
            self._due.extend(one.task for one in self._queued if not one.behind)
            self._queued = [one for one in self._queued if one.behind]
            if not served and not self._due:
                return None
        return self._due.popleft()

    def _wait_for_work(self, timeout_s: float | None) -> tuple[Task | None, Any]:
        try:
            return self.wait_for_ready_callbacks(timeout_sec=timeout_s)[:2]
        except (TimeoutException, ShutdownException):
            return None, None


def _depth(source: Any) -> int:
    """How many messages it can hold."""
    return source.qos_profile.depth if hasattr(source, "qos_profile") else 1
