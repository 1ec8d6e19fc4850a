"""The units of work, as values. Jobs with equal parameters and inputs are one job."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from pes_models.config.presets import Preset


@dataclass(frozen=True)
class Job:
    @property
    def kind(self) -> str:
        return type(self).__name__.lower()

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """JSON values. An input appears as its key."""
        return {field.name: _plain(getattr(self, field.name)) for field in fields(self)}

    @cached_property
    def key(self) -> str:
        digest = hashlib.sha256(json.dumps(self.parameters, sort_keys=True).encode())
        return f"{self.kind}-{digest.hexdigest()[:12]}"

    def inputs(self) -> Iterator["Job"]:
        values = (getattr(self, field.name) for field in fields(self))
        return (value for value in values if isinstance(value, Job))


@dataclass(frozen=True)
class Collect(Job):
    task: str
    cameras: tuple[str, ...]
    episodes: int


@dataclass(frozen=True)
class Fumble(Job):
    """For each of the demonstrations, a failed episode of the same length."""

    demonstrations: Collect

    @property
    def cameras(self) -> tuple[str, ...]:
        return self.demonstrations.cameras


@dataclass(frozen=True)
class Replay(Job):
    """A replay is deterministic, so one with more cameras can stand in for it. See `plan`."""

    source: Collect | Fumble
    cameras: tuple[str, ...]
    error_cm: float = 0.0


Data = Collect | Fumble | Replay


@dataclass(frozen=True)
class Anchors(Job):
    """Chosen in as many episodes as there are demonstrations, `failed_episodes` of them failed."""

    demonstrations: Collect
    count: int
    seed: int
    failures: Fumble | None = None
    failed_episodes: int = 0


@dataclass(frozen=True)
class Train(Job):
    """`failures` shows the anchors that lie in failed episodes. Nothing is learnt from it."""

    data: Data
    cameras: tuple[str, ...]
    anchors: Anchors
    failures: Data | None
    preset: Preset
    decoder: str
    steps: int | None
    seed: int


@dataclass(frozen=True)
class Stitch(Job):
    base: Train
    donor: Train
    slot: int
    plain: bool


@dataclass(frozen=True)
class Adapt(Job):
    base: Train
    source: Data
    replays: Data
    slot: int
    camera: str
    episodes: int
    seed: int


@dataclass(frozen=True)
class Evaluate(Job):
    """Rollouts on the first unseen placements of `placement_seed`."""

    policy: Train | Stitch | Adapt
    cameras: tuple[str, ...]
    blind_slot: int | None
    placement_seed: int
    rollouts: int


@dataclass(frozen=True)
class Film(Evaluate):
    """A clip of the first of those rollouts, whatever its outcome."""


def _plain(value: Any) -> Any:
    if isinstance(value, Job):
        return value.key
    if isinstance(value, Preset):
        # Without options at their defaults, so that a release with a new option keeps every key.
        defaults = {field.name: field.default for field in fields(value)}
        return {name: one for name, one in value.settings.items() if one != defaults[name]}
    return list(value) if isinstance(value, tuple) else value
