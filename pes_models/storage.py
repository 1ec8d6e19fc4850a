"""What the stored formats share: atomic writes, no silent overwrite, and a version check."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pes_models.errors import InputError

UNSAVED_FOLDER = "unsaved"
"""In the cache, for finished work that could not be stored where it belongs."""


def require_free(path: Path, force: bool) -> None:
    """Refuse an existing output. Call it before long work, so that the refusal comes at once."""
    if path.exists() and not force:
        raise InputError(f"{path} already exists. Choose another name, or pass --force.")


def require_replaceable(path: Path, marker: str | None) -> None:
    """Refuse a folder unless it is empty or holds a file that matches the pattern `marker`."""
    if path.resolve() == Path.cwd():
        raise InputError(f"{path} is the present folder, which cannot be replaced. Name a new one.")
    if path.is_dir() and any(path.iterdir()) and not (marker and any(path.glob(marker))):
        raise InputError(f"{path} is a folder with other contents. Choose another name.")


def require_apart(output: Path, *inputs: Path) -> None:
    """Refuse an output whose replacement would destroy one of the inputs."""
    for source in inputs:
        if source.resolve().is_relative_to(output.resolve()):
            raise InputError(f"Writing {output} would destroy {source}. Choose another name.")


def require_version(found: Any, supported: int, path: Path) -> None:
    if not isinstance(found, int):
        raise InputError(f"{path} has no format_version, so it is damaged or is another file.")
    if found > supported:
        raise InputError(
            f"{path} has format_version {found}, but this release reads up to {supported}. "
            "Upgrade perception_stitching."
        )


@contextmanager
def atomic_output(path: Path, force: bool = False, marker: str | None = None) -> Iterator[Path]:
    """Yield a temporary name for a file or folder, which becomes `path` only once it is whole.

    `force` replaces a folder only if it is empty or holds a file that matches the pattern
    `marker`, so a mistyped name cannot delete unrelated work.
    """
    require_free(path, force)
    require_replaceable(path, marker)
    path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix is kept because image and video writers choose their format by it.
    temporary = path.with_name(f".{path.stem}.{uuid.uuid4().hex[:8]}.partial{path.suffix}")
    try:
        yield temporary
        for written in [*(temporary.rglob("*") if temporary.is_dir() else []), temporary]:
            _sync(written)
        require_free(path, force)
        _move_into_place(temporary, path)
        _sync(path.parent)
    finally:
        _remove(temporary)


def cache_folder(name: str) -> Path:
    """A folder for results that can be computed again. `PES_CACHE` moves it."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("PES_CACHE") or default / "perception_stitching") / name
    # A cache that cannot be written can still be read, and writing to it says what is wrong.
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def _move_into_place(temporary: Path, path: Path) -> None:
    if path.exists() and (path.is_dir() or temporary.is_dir()):
        replaced = path.rename(temporary.with_name(f"{temporary.name}.replaced"))
        temporary.rename(path)
        _remove(replaced)
    else:
        temporary.replace(path)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
