"""Results go to stdout; progress and whatever libraries print go to stderr."""

import json
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, TaskID
from rich.progress import Progress as Bars

from pes_models.progress import Progress, TimeLeft


def show(report: Mapping[str, Any], as_json: bool, text: str) -> None:
    """Print a command's result, as JSON or as text."""
    print(json.dumps(report, default=str) if as_json else text)


@contextmanager
def working() -> Iterator[Progress]:
    """Show bars on a terminal, and a line for each quarter of a stage in a log."""
    console = Console(stderr=True)
    tasks: dict[str, TaskID] = {}
    quarters: dict[str, int] = {}
    time_left = TimeLeft()
    bars = Bars(*Bars.get_default_columns(), MofNCompleteColumn(), console=console)

    def draw(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=done, total=total)

    def log(stage: str, done: int, total: int) -> None:
        left_s = time_left(stage, done, total, time.monotonic())
        quarter = 4 * done // max(total, 1)
        if quarters.get(stage) != quarter:
            quarters[stage] = quarter
            left = f", about {timedelta(seconds=round(left_s))} left" if left_s else ""
            print(f"{stage}: {done}/{total}{left}", file=sys.stderr, flush=True)

    with redirect_stdout(sys.stderr):
        if console.is_terminal:
            with bars:
                yield draw
        else:
            yield log
