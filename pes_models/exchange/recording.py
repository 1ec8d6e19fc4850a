"""A recording as named arrays with one row per step, as robomimic and LeRobot store it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from pes_models.dataset.episode import INTERVENTION, Episode, Setup
from pes_models.exchange.importer import FieldError, ImportOptions
from pes_models.robot.geometry import Pose


class RawEpisode(Protocol):
    """One episode as its file stores it. Every fault is raised as a `FieldError`."""

    @property
    def name(self) -> str: ...

    @property
    def held_out(self) -> bool | None:
        """None if the file has no valid split."""

    def array(self, key: str) -> np.ndarray:
        """(T, ...), checked against the limits before it is read."""

    def frames(self, key: str) -> Iterator[np.ndarray]:
        """Colour frames, with channels first or last."""

    def sidecar(self) -> bytes | None:
        """What `sidecar.pack` gave, if the file is an export."""

    def sim_states(self) -> np.ndarray | None:
        """The states from which all files of this trajectory were made, if it has them."""

    def stamps_s(self) -> np.ndarray | None: ...

    def success(self) -> bool | None: ...

    def base_m(self) -> np.ndarray:
        """(3,) the robot's base, in the frame of the positions."""


@dataclass(frozen=True, eq=False)
class Recording:
    """An opened file of named arrays, and what it says about their meaning.

    Attributes:
        cameras: The frames' keys, by camera name.
        widths: The number of columns in each array of numbers.
        known: What the file itself says.
        exported: For an episode, the arrays that an export in this format holds.
        camera_keys: For a set-up, the keys that an export gives to the frames, by camera name.
        not_colour: The names and keys of the pictures that are declared as depth or as grey.
        column_names: Where the file has them.
        doubt: A sentence on why the actions are not known to be pose commands.
        gripper_column: The actions' column for the gripper, if the file names it.
        site_from_recorded: Turns the orientation in `known.state` into the grip site's.
        targets_in_base: Whether absolute actions are in the base frame, though positions are not.
    """

    path: Path
    episodes: Sequence[RawEpisode]
    cameras: Mapping[str, str]
    widths: Mapping[str, int]
    action_key: str
    known: ImportOptions
    exported: Callable[[Episode], Mapping[str, np.ndarray]]
    camera_keys: Callable[[Setup], Mapping[str, str]]
    not_colour: Sequence[str] = ()
    column_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    doubt: str | None = None
    gripper_column: int | None = None
    robot: str | None = None
    keeps_orientation: bool = False
    site_from_recorded: Pose | None = None
    targets_in_base: bool = False
    notes: Sequence[str] = ()


def read_numbers(
    raw: RawEpisode, key: str, width: int | None = None, steps: int | None = None
) -> np.ndarray:
    """The finite float64 array (steps, width)."""
    values = raw.array(key)
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2):
        raise FieldError(key, f"holds {values.dtype} {values.shape}, not rows of numbers")
    if steps is not None and len(values) != steps:
        raise FieldError(key, f"has {len(values)} steps, but the actions have {steps}")
    if values.size == 0:
        raise FieldError(key, "is empty")
    values = values.reshape(len(values), -1).astype(np.float64)
    if width is not None and values.shape[1] != width:
        raise FieldError(key, f"has {values.shape[1]} columns, not {width}")
    if (wrong := np.flatnonzero(~(np.abs(values) < 1e30).all(axis=1))).size:
        raise FieldError(key, f"holds a NaN or an infinity at step {wrong[0]}")
    return values


def intervention_column(episode: Episode, wanted: bool) -> dict[str, np.ndarray]:
    """For an export: which steps (T,) the operator took from a policy, under LeRobot's name."""
    return {INTERVENTION: episode.taught_steps & episode.assisted} if wanted else {}


def safe_names(names: Sequence[str]) -> dict[str, str]:
    """A distinct name for each, with nothing that could lead to another folder or group."""
    safe: dict[str, str] = {}
    for name in names:
        plain = "".join(one if one.isalnum() or one in "+-" else "_" for one in name)
        while plain in safe.values():
            plain += "_"
        safe[name] = plain
    return safe
