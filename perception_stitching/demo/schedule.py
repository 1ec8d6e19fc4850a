"""Runs stages side by side, each as soon as a core and its inputs are free."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pes_models.errors import InputError
from pes_models.progress import Progress

Poll = Callable[[], int | None]
"""Gives a started stage's exit status, or None while it runs."""


@dataclass(frozen=True)
class Stage:
    """A step of the demo. `done` counts its finished units on disk, of `total`."""

    name: str
    title: str
    needs: tuple[str, ...]
    start: Callable[[IO[bytes]], AbstractContextManager[Poll]]
    done: Callable[[], int]
    total: int = 1

    @property
    def finished(self) -> bool:
        return self.done() >= self.total


def run_stages(stages: Sequence[Stage], lanes: int, logs: Path, progress: Progress) -> list[str]:
    """Run the stages, earlier ones first. Returns the names of those that were finished already."""
    reused = [stage.name for stage in stages if stage.finished]
    waiting = [stage for stage in stages if stage.name not in reused]
    finished = set(reused)
    running: dict[Stage, tuple[ExitStack, Poll]] = {}
    logs.mkdir(exist_ok=True)
    with ExitStack() as everything:
        while waiting or running:
            ready = [stage for stage in waiting if finished.issuperset(stage.needs)]
            for stage in ready[: lanes - len(running)]:
                waiting.remove(stage)
                own = everything.enter_context(ExitStack())
                log = own.enter_context((logs / f"{stage.name}.log").open("wb"))
                running[stage] = own, own.enter_context(stage.start(log))
            time.sleep(0.1)
            for stage, (own, poll) in list(running.items()):
                status = poll()
                progress(stage.title, stage.done(), stage.total)
                if status is not None:
                    own.close()
                    _require_success(stage, status, logs / f"{stage.name}.log")
                    finished.add(stage.name)
                    del running[stage]
    return reused


def _require_success(stage: Stage, status: int, log: Path) -> None:
    if status != 0 or not stage.finished:
        last_lines = "\n".join(log.read_text(errors="replace").splitlines()[-5:])
        raise InputError(f"The stage '{stage.title}' failed. {log} ends with:\n{last_lines}")
