"""The interface of an importer: its options, its results and its errors.

To add one, describe it with an `Importer`, and list that in `IMPORTERS` in
perception_stitching/operations/import_dataset.py. This package's docstring has a shortcut.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from pes_models.dataset.episode import Episode, Setup
from pes_models.errors import InputError

_READ_ERRORS = (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError)


@dataclass(frozen=True)
class ImportOptions:
    """The options of `import_dataset`, which describes them. None is one that was not given."""

    cameras: Sequence[str] | None = None
    size: int | None = None
    task: str | None = None
    rig: str | Path | None = None
    render: bool | None = None
    rate_hz: float | None = None
    actions: str | None = None
    action_scale: Sequence[float] | None = None
    reference: str | None = None
    state: Sequence[str] | None = None
    rotation: str | None = None
    opening: Sequence[float] | None = None
    gripper: Sequence[float] | None = None
    full_frames: bool | None = None

    def over(self, known: "ImportOptions") -> "ImportOptions":
        """These options, and where one was not given, what the file says."""
        return replace(known, **{key: one for key, one in vars(self).items() if one is not None})

    def require_only(self, what: str, *names: str) -> None:
        """Refuse any other option, which would be ignored."""
        for option in fields(self):
            if (
                option.name not in (*names, "full_frames")
                and getattr(self, option.name) is not None
            ):
                flag = option.name.removesuffix("_hz").replace("_", "-")
                raise InputError(f"--{flag} does not apply to {what}. Leave it out.")


@dataclass(frozen=True)
class DamagedEpisode:
    """An episode that was left out, under its name in `file`."""

    file: str
    episode: str
    field: str | None
    problem: str

    def __str__(self) -> str:
        subject = f"'{self.field}' " if self.field else ""
        return f"{self.file}, {self.episode}: {subject}{self.problem}"


class FieldError(InputError):
    """A fault in one field of one episode. `problem` continues the field's name: "holds a NaN"."""

    def __init__(self, field: str | None, problem: str) -> None:
        super().__init__(field, problem)
        self.field, self.problem = field, problem

    def __str__(self) -> str:
        return f"'{self.field}' {self.problem}" if self.field else self.problem

    def in_episode(self, file: Path, name: str) -> DamagedEpisode:
        return DamagedEpisode(str(file), name, self.field, self.problem)


@dataclass(frozen=True)
class EpisodeSource:
    """An opened recording of `count` episodes, which are converted as they are taken.

    `report` and `notes` are read after the last episode, so converting may still add to them.
    """

    setup: Setup
    count: int
    episodes: Iterable[Episode | DamagedEpisode]
    report: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Importer:
    """A format that `pes import` can read.

    `recognises` looks at a path's content. It must be quick, and need no optional package.
    """

    description: str
    recognises: Callable[[Path], bool]
    open: Callable[[Path, ImportOptions], EpisodeSource]


def convert_or_skip(
    file: Path, name: str, convert: Callable[[], Episode]
) -> Episode | DamagedEpisode:
    """The validated episode that `convert` gives, or what is wrong with it.

    Only a `FieldError` costs just this episode. Any other `InputError` ends the import.
    """
    try:
        episode = convert()
        try:
            episode.validate()
            episode.require_metres()
        except InputError as error:
            raise FieldError(None, str(error).rstrip(".")) from error
    except FieldError as error:
        return error.in_episode(file, name)
    return episode


@contextmanager
def reading(field: str | None) -> Iterator[None]:
    """Blame `field` for whatever a library raises on bytes that it cannot read."""
    try:
        yield
    except _READ_ERRORS as error:
        raise FieldError(field, f"cannot be read ({error})") from error


@contextmanager
def checking_limits(field: str | None) -> Iterator[str]:
    """Yield the `where` for checks of `files.limits`, whose refusal is then `field`'s."""
    try:
        yield "is refused"
    except FieldError:
        raise
    except InputError as error:
        raise FieldError(field, str(error).rstrip(".")) from error


def trajectory_id(*arrays: np.ndarray) -> str:
    """An id from the recorded commands and states, and so the same under any cameras or name."""
    digest = hashlib.sha256()
    for values in arrays:
        # Converters store either float type, and adding 0 turns -0.0 into 0.0.
        digest.update((np.ascontiguousarray(values, dtype="<f4") + np.float32(0)).tobytes())
    return digest.hexdigest()[:16]


def natural_order(names: Iterable[str]) -> list[str]:
    """Sort names by their numbers, with demo_2 before demo_10."""

    def key(name: str) -> tuple[list[str], str]:
        parts = re.split(r"([0-9]+)", name)
        return [part.zfill(32) if index % 2 else part for index, part in enumerate(parts)], name

    return sorted(names, key=key)
