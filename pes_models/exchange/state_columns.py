"""Reads the tool's pose and the gripper's opening out of a recording's columns."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pes_models.errors import InputError, require_choice
from pes_models.exchange.rotations import poses_of, width_of

_MOST_COLUMNS = 14
_SLICE = re.compile(r"(.+)\[(\d{1,6})(?::(\d{1,6}))?\]")

Column = tuple[str, int]
"""An array's key, and an index along its second axis."""


@dataclass(frozen=True)
class StateColumns:
    """The columns of the position, the rotation and the opening (one value, or two fingers).

    The opening in metres is `opening[0] * value + opening[1]`.
    """

    columns: tuple[Column, ...]
    rotation: str
    opening: tuple[float, float] = (1.0, 0.0)

    def __post_init__(self) -> None:
        if len(self.columns) - 3 - width_of(self.rotation) not in (1, 2):
            raise InputError(
                f"--state names {len(self.columns)} columns. Name 3 for the position, "
                f"{width_of(self.rotation)} for a rotation as {self.rotation}, and 1 for the "
                "gripper's opening (or 2 for its fingers)."
            )

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for key, _ in self.columns))

    def values(self, read: Callable[[str], np.ndarray]) -> np.ndarray:
        """The columns (T, N), as they were recorded."""
        arrays = {key: read(key) for key in self.keys}
        return np.column_stack([arrays[key][:, index] for key, index in self.columns])

    def pose(self, values: np.ndarray) -> np.ndarray:
        """The tool's poses (T, 7)."""
        return poses_of(values, self.rotation, self.columns[3][0])

    def width_m(self, values: np.ndarray) -> np.ndarray:
        """The gripper's widths (T,). A shut one may read a little below 0, which becomes 0."""
        return np.maximum(self.opening_m(values), 0.0)

    def opening_m(self, values: np.ndarray) -> np.ndarray:
        """The gripper's openings (T,), as they were read."""
        grip = values[:, 3 + width_of(self.rotation) :]
        value = grip[:, 0] if grip.shape[1] == 1 else np.abs(grip).sum(axis=1)
        return self.opening[0] * value + self.opening[1]


def parse_columns(names: Sequence[str], widths: Mapping[str, int]) -> tuple[Column, ...]:
    """The columns that `--state` names.

    Each name is `key`, `key[3]` or `key[0:3]`. `widths` has the columns that each key has.
    """
    columns: list[Column] = []
    for name in names:
        part = None if name in widths else _SLICE.fullmatch(name)
        key = require_choice("column", part[1] if part else name, widths)
        start = int(part[2]) if part else 0
        stop = int(part[3] or start + 1) if part else widths[key]
        if not start < stop <= min(widths[key], start + _MOST_COLUMNS):
            raise InputError(
                f"--state {name} is no part of a pose: '{key}' has {widths[key]} columns. "
                f"Name those of the position, rotation and opening, as in {key}[0:3]."
            )
        columns += [(key, index) for index in range(start, stop)]
    return tuple(columns)
