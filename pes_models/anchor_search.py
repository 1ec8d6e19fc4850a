"""Finds the anchor sets that belong to a dataset, which does not record them itself."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pes_models.anchors import AnchorSet, read_anchors
from pes_models.errors import InputError


def find_anchor_sets(datasets: Sequence[Path], named: Sequence[Path] = ()) -> dict[Path, AnchorSet]:
    """The `named` files, and then every anchor file in or beside one of the dataset folders."""
    found = {path: read_anchors(path) for path in named}
    seen = {path.resolve() for path in named}
    for dataset in datasets:
        beside = dataset.parent if dataset.name not in ("", "..") else dataset / ".."
        for path in sorted([*dataset.glob("*.json"), *beside.glob("*.json")]):
            if path.resolve() not in seen:
                seen.add(path.resolve())
                # Most JSON files are something else.
                with suppress(InputError, OSError):
                    found[path] = read_anchors(path)
    return found
