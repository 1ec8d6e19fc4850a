"""Measure the cache, and prune its one large folder."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from pes_models.errors import InputError
from pes_models.files.staging import clear_abandoned, failures_named
from pes_models.files.storage import cache_folder

_DAY_S = 86400
_LEAST_DAYS = 2
"""Linux notes a read only once a day, so a file that seems younger than this may be in use."""


def cache(*, prune_days: float | None = None) -> dict[str, Any]:
    """Give each folder's size in `bytes`, after deleting frames unread for `prune_days`."""
    if prune_days is not None and not prune_days >= _LEAST_DAYS:
        raise InputError(
            f"Frames read in the last {_LEAST_DAYS} days may be in use. Give {_LEAST_DAYS} or more."
        )
    root, freed = cache_folder(""), 0
    folders = sorted(path for path in root.glob("*") if path.is_dir())
    if prune_days is not None:
        for folder in folders:
            clear_abandoned(folder)
        for file in root.glob("frames/*.raw"):
            with failures_named(file.parent), suppress(FileNotFoundError):
                found = file.stat()
                if time.time() - max(found.st_atime, found.st_mtime) > prune_days * _DAY_S:
                    file.unlink()
                    freed += found.st_size
    sizes = {"frames": 0} | {folder.name: sum(map(_bytes, folder.rglob("*"))) for folder in folders}
    return {"path": str(root), "bytes": sizes, "freed_bytes": freed}


def _bytes(path: Path) -> int:
    # A running job's temporary files come and go.
    with suppress(FileNotFoundError):
        return path.stat().st_size if path.is_file() else 0
    return 0
