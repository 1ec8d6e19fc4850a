"""Runs a job for each of many items, in processes that each have their own world."""

import gc
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

from joblib.externals.loky import ProcessPoolExecutor

from pes_models.dataset.episode import Setup
from pes_sim.world import World

Item = TypeVar("Item")
Result = TypeVar("Result")
Shared = TypeVar("Shared")

ITEMS_PER_WORKER = 8
"""Unless told otherwise, no process is started for less work than this: starting takes seconds."""

_worker: "_Worker"


def map_in_worlds(
    setup: Setup,
    job: Callable[[World, Item], Result],
    items: Sequence[Item],
    workers: int | None = None,
) -> Generator[Result, None, None]:
    """`job(world, item)` for each item, in order. The job must reset or restore the world.

    With several workers (by default one per core), the job and its items must be picklable.
    Each process gets the job once, so the job may keep what it has loaded.
    """
    default = min(len(os.sched_getaffinity(0)), len(items) // ITEMS_PER_WORKER)
    workers = min(workers or default, len(items))
    if workers <= 1:
        with World(setup) as world:
            yield from (job(world, item) for item in items)
        return
    # Unlike multiprocessing's, these fresh processes do not run the caller's script again.
    pool = ProcessPoolExecutor(
        workers,
        initializer=_start_worker,
        initargs=(_Worker(setup, job), os.getpid()),
        env={"OMP_NUM_THREADS": "1"},
    )
    # Few jobs are queued at a time, so that results cannot pile up in memory.
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(_run, item))
            if len(pending) >= 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
        pool.shutdown()


def map_and_share(
    setup: Setup,
    job: Callable[[World, Item], Result],
    items: Sequence[Item],
    once: Callable[[World], Shared] | None,
    workers: int | None = None,
) -> Generator[tuple[Result, Shared | None], None, None]:
    """As `map_in_worlds`, with the result of `once` beside each. It needs no world of its own."""
    both = partial(_job_and_once, job, once)
    shared = None
    with closing(map_in_worlds(setup, both, list(enumerate(items)), workers)) as results:
        for result, new in results:
            shared = shared if new is None else new
            yield result, shared


def _job_and_once(
    job: Callable[[World, Item], Result],
    once: Callable[[World], Shared] | None,
    world: World,
    numbered: tuple[int, Item],
) -> tuple[Result, Shared | None]:
    number, item = numbered
    return job(world, item), once(world) if once and number == 0 else None


@dataclass
class _Worker:
    setup: Setup
    job: Callable[[World, Any], Any]

    @cached_property
    def world(self) -> World:
        """Built at the first job, so that an error in building reaches the parent as it is."""
        return World(self.setup)


def _start_worker(worker: _Worker, parent: int) -> None:
    global _worker
    _worker = worker
    # Ctrl-C is left to the parent.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    # The pool collects garbage every second, which need not visit the imported modules.
    gc.freeze()


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _run(item: Any) -> Any:
    return _worker.job(_worker.world, item)
