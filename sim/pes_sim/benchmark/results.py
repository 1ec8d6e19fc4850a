"""The layout of results.json, which is all that a report or a resumed run needs."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from pes_models.errors import InputError
from pes_models.evaluation.success_rate import SuccessRate
from pes_models.files.json_file import read_json
from pes_models.files.staging import replace_file
from pes_models.files.storage import require_version
from pes_sim.benchmark.grid import Target

FORMAT_VERSION = 1
RESULTS = "results.json"

Key = Annotated[str, Field(pattern=r"^[a-z]+-[0-9a-f]+$")]
Column = Literal["original", "unstitched", "blind", "plain", "aligned", "adapted", "restored"]


class ExperimentEntry(BaseModel):
    """What the report shows of an experiment."""

    name: str
    title: str
    note: str
    cameras: list[str]
    donor_cameras: list[str]
    episodes: int
    adapt_episodes: int | None = None
    decoder: str
    targets: list[Target]


class CellEntry(BaseModel):
    """A stored cell. `films` holds the keys of its `RecordVideo` jobs."""

    experiment: str
    row: dict[str, str | int | float | None]
    seed: int
    paper_percent: float | None
    evaluations: dict[Column, Key]
    films: dict[Column, Key]


class Figures(BaseModel):
    """A job's result. An evaluation's `outcomes` has a 0 or 1 for each rollout."""

    model_config = ConfigDict(extra="allow")
    outcomes: Annotated[str, Field(pattern=r"^[01]+$")] | None = None


class Record(BaseModel):
    """A finished job."""

    parameters: dict[str, Any]
    result: Figures
    cpu_s: float
    node: str
    machine: str


class Machine(BaseModel):
    """The hardware and versions that a job ran on."""

    cpu: str
    gpu: str | None
    versions: dict[str, str]


class Results(BaseModel):
    """The whole file. `failed` are the last run's failed jobs, and those that needed them."""

    format_version: int = FORMAT_VERSION
    title: str
    note: str
    experiments: list[ExperimentEntry]
    cells: list[CellEntry]
    failed: list[Key]
    machines: dict[str, Machine]
    jobs: dict[Key, Record]

    def rate(self, key: str) -> SuccessRate | None:
        """None until that evaluation is finished."""
        outcomes = self.jobs[key].result.outcomes if key in self.jobs else None
        return SuccessRate(outcomes.count("1"), len(outcomes)) if outcomes else None


def read_results(path: Path) -> Results:
    """Read a results.json, or refuse it as damaged."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Make it with `pes bench stitching`.")
    try:
        content = read_json(path)
        require_version(content.get("format_version"), FORMAT_VERSION, path)
        return Results.model_validate(content)
    except (ValueError, AttributeError):
        raise InputError(
            f"{path} is damaged, or is not a benchmark's results. Restore it from a copy, or "
            "delete it: a run rebuilds it from the jobs beside it."
        ) from None


def write_results(results: Results, path: Path) -> None:
    """Write a results.json with a line for each cell and job, so that its changes are readable."""
    content = {"format_version": FORMAT_VERSION} | results.model_dump(exclude_unset=True)
    sections = (f'"{name}": {_by_line(value)}' for name, value in content.items())
    replace_file(path, ("{\n" + ",\n".join(sections) + "\n}\n").encode())


def _by_line(value: Any) -> str:
    compact = json.JSONEncoder(separators=(",", ":")).encode
    if value and isinstance(value, dict):
        return "{\n" + ",\n".join(f"{compact(k)}:{compact(v)}" for k, v in value.items()) + "\n}"
    if value and isinstance(value, list):
        return "[\n" + ",\n".join(map(compact, value)) + "\n]"
    return compact(value)
