"""A job: its steps, and what is known of how it is going."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

Status = Literal["waiting", "running", "cancelling", "done", "failed", "cancelled"]
ENDED = ("done", "failed", "cancelled")


@dataclass(frozen=True)
class Step:
    """One call of a public operation, such as `train`. Its arguments are JSON values or paths."""

    title: str
    operation: str
    arguments: Mapping[str, Any]


@dataclass
class Job:
    """Steps that run in turn, until one fails.

    Attributes:
        about: JSON values by which a screen finds its own jobs.
        results: The report of each step that has finished.
        progress: The running step's `stage`, `done`, `total` and `left_s`.
        curve: The running step's learning curve so far, if it has one.
    """

    id: int
    title: str
    steps: Sequence[Step]
    about: Mapping[str, Any]
    status: Status = "waiting"
    results: list[dict[str, Any]] = field(default_factory=list)
    progress: dict[str, Any] | None = None
    curve: dict[str, Any] | None = None
    error: str | None = None

    @property
    def outputs(self) -> set[Path]:
        return {Path(out) for step in self.steps if (out := step.arguments.get("out"))}

    def hear(self, kind: str, value: Any) -> None:
        """Take in a message of the worker."""
        if kind == "result":
            self.results, self.progress, self.curve = [*self.results, value], None, None
        else:
            setattr(self, kind, value)

    def state(self) -> dict[str, Any]:
        return vars(self) | {"steps": [step.title for step in self.steps]}
