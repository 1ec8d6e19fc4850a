"""A policy's learning curves. Their file is outside the checksums, and so outside its id."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pydantic import FiniteFloat, PositiveInt, TypeAdapter

from pes_models.errors import InputError
from pes_models.files.json_file import read_json

FORMAT_VERSION = 1
CURVES_FILE, CURVES_PICTURE = "training_curves.json", "training_curves.png"


@dataclass(frozen=True)
class Curves:
    """Points of (step, value) from a run of `steps` steps.

    Attributes:
        loss: The mean since the point before.
        validation_error: The mean absolute error of the actions in held-out episodes.
    """

    steps: PositiveInt
    loss: list[tuple[int, FiniteFloat]] = field(default_factory=list)
    validation_error: list[tuple[int, FiniteFloat]] = field(default_factory=list)

    def to_bytes(self) -> bytes:
        return (json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}) + "\n").encode()


_CURVES = TypeAdapter(Curves)


def read_curves(file: Path) -> Curves | None:
    """None if the file is missing or cannot be read: a policy is whole without it."""
    try:
        content = read_json(file)
        known = content["format_version"] == FORMAT_VERSION
        return _CURVES.validate_python(content) if known else None
    except (InputError, OSError, ValueError, KeyError, TypeError):
        return None
