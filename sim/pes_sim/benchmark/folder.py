"""A run's folder: results.json, and under jobs/ one folder for each finished job."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pes_models.errors import InputError
from pes_models.storage import atomic_output, require_version
from pes_sim.benchmark.cells import Cell
from pes_sim.benchmark.grid import Grid

FORMAT_VERSION = 1
RESULTS = "results.json"
RECORD = "record.json"
OUTPUT = "output"
CLIP = "clip.mp4"
_LOCK = ".lock"
_SECTIONS = {"experiments": list, "cells": list, "jobs": dict, "machines": dict, "failed": list}


def job_folder(run: Path, key: str) -> Path:
    return run / "jobs" / key


def read_results(path: Path) -> dict[str, Any]:
    """`path` is a results file, or the folder that holds one."""
    path = path / RESULTS if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"There is no file {path}. Make it with `pes bench stitching`.")
    try:
        results = json.loads(path.read_bytes())
        require_version(results.get("format_version"), FORMAT_VERSION, path)
        whole = all(isinstance(results.get(name), kind) for name, kind in _SECTIONS.items())
    except (ValueError, AttributeError):
        whole = False
    if not whole:
        raise InputError(
            f"{path} is damaged, or is not a benchmark's results. Restore it from a copy, or "
            "delete it: the jobs beside it are kept."
        )
    return results


class RunFolder:
    """The driver's view of the folder. Workers write only their own job's folder."""

    def __init__(self, path: Path, grid: Grid, cells: Sequence[Cell]) -> None:
        self.path = path
        before = read_results(path) if (path / RESULTS).exists() else {}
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
        results = {
            "format_version": FORMAT_VERSION,
            **self._described,
            "failed": self.failed,
            "machines": self.machines,
            "jobs": self.records,
        }
        sections = (f'"{name}": {_by_line(value)}' for name, value in results.items())
        with atomic_output(self.path / RESULTS, force=True) as temporary:
            temporary.write_text("{\n" + ",\n".join(sections) + "\n}\n")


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
        for killed_write in path.glob("jobs/.*.partial"):
            shutil.rmtree(killed_write, ignore_errors=True)
        run = RunFolder(path.resolve(), grid, cells)
        run.save()
        yield run


def _describe(grid: Grid, cells: Sequence[Cell]) -> dict[str, Any]:
    """All that the report needs of the grid, so that the results stand alone."""
    shown = {"name", "title", "note", "targets", "cameras", "donor_cameras", "episodes", "decoder"}
    return {
        "title": grid.title,
        "note": grid.note,
        "experiments": [one.model_dump(mode="json", include=shown) for one in grid.filled()],
        "cells": [
            vars(cell)
            | {
                part: {name: job.key for name, job in getattr(cell, part).items()}
                for part in ("evaluations", "films")
            }
            for cell in cells
        ],
    }


def _by_line(value: Any) -> str:
    """JSON with a line for each entry, which keeps the file short and its changes readable."""
    compact = json.JSONEncoder(separators=(",", ":")).encode
    if value and isinstance(value, dict):
        return "{\n" + ",\n".join(f"{compact(k)}:{compact(v)}" for k, v in value.items()) + "\n}"
    if value and isinstance(value, list):
        return "[\n" + ",\n".join(map(compact, value)) + "\n]"
    return compact(value)
