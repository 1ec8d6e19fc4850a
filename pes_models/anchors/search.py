"""Finds the anchor sets that belong to a dataset, which does not record them itself."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pes_models.anchors.anchor_set import AnchorSet, read_anchors
from pes_models.errors import InputError
from pes_models.files.output_kinds import begins
from pes_models.files.storage import lies_within

_MAY_BE_ANCHORS = begins(rb'.*"frames"')


def find_anchor_sets(
    datasets: Sequence[Path], named: Sequence[Path] = (), within: Path | None = None
) -> dict[Path, AnchorSet]:
    """The `named` files, and every anchor file in a dataset, above it or in the present folder.

    In each of these places, a folder `anchors` is searched too. Nothing outside `within` is.
    """
    found = {path: read_anchors(path) for path in named}
    seen = {os.path.realpath(path) for path in named}
    for place in _places(datasets):
        folders = [one for one in (place, place / "anchors") if lies_within(one, within)]
        for path in sorted(path for folder in folders for path in folder.glob("*.json")):
            if (real := os.path.realpath(path)) not in seen and lies_within(path, within):
                seen.add(real)
                # Most JSON files are something else.
                with suppress(InputError, OSError):
                    if path.is_file() and _MAY_BE_ANCHORS(path):
                        found[path] = read_anchors(path)
    return found


def _places(datasets: Sequence[Path]) -> Iterator[Path]:
    for dataset in datasets:
        yield dataset
        # Where a link leads to the dataset, the anchors may lie above either of its ends.
        for folder in (*Path(os.path.abspath(dataset)).parents, *dataset.resolve().parents):
            yield folder if dataset.is_absolute() else Path(os.path.relpath(folder))
    yield Path()
