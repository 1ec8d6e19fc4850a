"""What the stored formats share: the version check, a file's identity, and the cache's place."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from pes_models.errors import InputError

UNSAVED_FOLDER = "unsaved"
"""In the cache, for finished work that could not be stored where it belongs."""

FileStamp = tuple[int, int, int]


def file_stamp(path: Path) -> FileStamp:
    """What changes whenever anyone writes or replaces the file."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def lies_within(path: Path, folder: Path | None) -> bool:
    """Whether a path is in `folder`, with links followed. None is any folder."""
    return folder is None or Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def require_version(found: Any, supported: int, path: Path) -> None:
    """Refuse a file that has no format version, or is from a newer release."""
    if not isinstance(found, int):
        raise InputError(f"{path} has no format_version, so it is damaged or is another file.")
    if found > supported:
        raise InputError(
            f"{path} has format_version {found}, but this release reads up to {supported}. "
            "Upgrade perception_stitching."
        )


def cache_folder(name: str) -> Path:
    """A folder for results that can be computed again. `PES_CACHE` moves it."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("PES_CACHE") or default / "perception_stitching") / name
    # A cache that cannot be written can still be read, and writing to it says what is wrong.
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder
