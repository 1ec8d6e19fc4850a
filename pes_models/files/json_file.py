"""Reads a JSON file of bounded size and depth."""

import json
from pathlib import Path
from typing import Any

from pes_models.errors import InputError
from pes_models.files.lfs import require_fetched
from pes_models.files.limits import MAX_JSON_BYTES


def read_json(path: Path) -> Any:
    """A JSON file's value. Raises ValueError, as `json.loads` does, if it is not JSON."""
    require_fetched(path)
    with path.open("rb") as file:
        require_json_size(path.stat().st_size, str(path))
        return parse_json(file.read(MAX_JSON_BYTES))


def parse_json(text: str | bytes) -> Any:
    """As `json.loads`, with a ValueError for nesting that is too deep."""
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None


def require_json_size(count: int, where: str) -> None:
    if count > MAX_JSON_BYTES:
        raise InputError(
            f"{where}: it has {count:,} bytes, and the limit for JSON is "
            f"{MAX_JSON_BYTES >> 20} MiB. Check that it is the right file."
        )
