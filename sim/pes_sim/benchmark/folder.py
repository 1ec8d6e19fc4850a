"""A run's folder: results.json, and under jobs/ one folder for each finished job."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pes_models.errors import InputError
from pes_models.files.staging import clear_abandoned
from pes_sim.benchmark.cells import Cell
from pes_sim.benchmark.grid import Grid
from pes_sim.benchmark.jobs import Job
from pes_sim.benchmark.results import RESULTS, ExperimentEntry, Results, read_results, write_results

RECORD = "record.json"
OUTPUT = "output"
CLIP = "clip.mp4"
_LOCK = ".lock"


def job_folder(run: Path, key: str) -> Path:
    """Where a job's output and record are stored."""
    return run / "jobs" / key


class RunFolder:
    """The driver's view of the folder. Workers write only their own job's folder."""

    def __init__(self, path: Path, grid: Grid, cells: Sequence[Cell]) -> None:
        self.path = path
        file = path / RESULTS
        before = read_results(file).model_dump(exclude_unset=True) if file.exists() else {}
        self.records: dict[str, Any] = before.get("jobs", {})
        self.machines: dict[str, Any] = before.get("machines", {})
        self.failed: list[str] = []
        self.stored: set[str] = set()
        self._described = _describe(grid, cells)
        for record in sorted(path.glob(f"jobs/[!.]*/{RECORD}")):
            self.add(record.parent.name, json.loads(record.read_bytes()))

    def add(self, key: str, record: dict[str, Any]) -> None:
        number = next(
            (name for name, known in self.machines.items() if known == record["machine"]),
            str(len(self.machines) + 1),
        )
        self.machines[number] = record["machine"]
        self.records[key] = record | {"machine": number}
        self.stored.add(key)

    def save(self) -> None:
        found = {"failed": self.failed, "machines": self.machines, "jobs": self.records}
        write_results(Results.model_validate(self._described | found), self.path / RESULTS)


@contextmanager
def open_run(path: Path, grid: Grid, cells: Sequence[Cell]) -> Iterator[RunFolder]:
    """Start or resume a run. Only one driver can hold a folder."""
    ours = any((path / name).exists() for name in (RESULTS, _LOCK, "jobs"))
    if path.is_file() or (not ours and any(path.glob("*"))):
        raise InputError(f"{path} exists and is not a benchmark's folder. Choose another --out.")
    (path / "jobs").mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / _LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another benchmark is running in {path}. Wait for it.") from None
    with lock:
        clear_abandoned(path / "jobs")
        run = RunFolder(path.resolve(), grid, cells)
        run.save()
        yield run


def _keys(jobs: Mapping[str, Job]) -> dict[str, str]:
    return {name: job.key for name, job in jobs.items()}


def _describe(grid: Grid, cells: Sequence[Cell]) -> dict[str, Any]:
    """All that the report needs of the grid, so that the results stand alone."""
    shown = set(ExperimentEntry.model_fields)
    return {
        "title": grid.title,
        "note": grid.note,
        "experiments": [one.model_dump(mode="json", include=shown) for one in grid.filled()],
        "cells": [
            vars(cell) | {"evaluations": _keys(cell.evaluations), "films": _keys(cell.videos)}
            for cell in cells
        ],
    }
