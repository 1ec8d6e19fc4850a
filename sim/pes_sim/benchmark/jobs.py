"""The units of work, as values. Jobs with equal parameters and inputs are one job."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

from pes_models.config.presets import Preset


@dataclass(frozen=True)
class Job:
    """A unit of work, known by a key that its parameters and inputs give."""

    kind: ClassVar[str]
    """Starts the key, which results.json and run folders store. So it must never change."""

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
    """Scripted demonstrations."""

    kind = "collect"
    task: str
    cameras: tuple[str, ...]
    episodes: int


@dataclass(frozen=True)
class CollectFailures(Job):
    """For each of the demonstrations, a failed episode of the same length."""

    kind = "fumble"
    demonstrations: Collect

    @property
    def cameras(self) -> tuple[str, ...]:
        return self.demonstrations.cameras


@dataclass(frozen=True)
class Replay(Job):
    """A replay of a dataset. It is deterministic, so one with more cameras can stand in for it."""

    kind = "replay"
    source: Collect | CollectFailures
    cameras: tuple[str, ...]
    error_cm: float = 0.0


Data = Collect | CollectFailures | Replay


@dataclass(frozen=True)
class Anchors(Job):
    """An anchor set, from as many episodes as there are demonstrations. Some may have failed."""

    kind = "anchors"
    demonstrations: Collect
    count: int
    seed: int
    failures: CollectFailures | None = None
    failed_episodes: int = 0


@dataclass(frozen=True)
class Train(Job):
    """A trained policy. `failures` only shows the anchors that lie in failed episodes."""

    kind = "train"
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
    """The base policy, with the donor's encoder in one slot."""

    kind = "stitch"
    base: Train
    donor: Train
    slot: int
    plain: bool


@dataclass(frozen=True)
class Adapt(Job):
    """The base policy, with an encoder that was fitted to a few replays."""

    kind = "adapt"
    base: Train
    source: Data
    replays: Data
    slot: int
    camera: str
    episodes: int
    seed: int


@dataclass(frozen=True)
class Restore(Job):
    """The base policy as it is, with its old views redrawn from those of `cameras`."""

    kind = "restore"
    base: Train
    cameras: tuple[str, ...]
    seed: int


@dataclass(frozen=True)
class Evaluate(Job):
    """Rollouts on the first unseen placements of `placement_seed`."""

    kind = "evaluate"
    policy: Train | Stitch | Adapt | Restore
    cameras: tuple[str, ...]
    blind_slot: int | None
    placement_seed: int
    rollouts: int


@dataclass(frozen=True)
class RecordVideo(Evaluate):
    """A clip of the first of those rollouts, whatever its outcome."""

    kind = "film"


def _plain(value: Any) -> Any:
    if isinstance(value, Job):
        return value.key
    if isinstance(value, Preset):
        # Without options at their defaults, so that a release with a new option keeps every key.
        defaults = {field.name: field.default for field in fields(value)}
        return {name: one for name, one in value.settings.items() if one != defaults[name]}
    return list(value) if isinstance(value, tuple) else value
