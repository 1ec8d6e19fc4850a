"""Staging folders: the hidden folders in which files are written until they are whole.

The file `lock` in one is locked for as long as its writer lives, which tells a later run whether
it was abandoned. While it also has a file `whole`, nothing clears it.
"""

import errno
import fcntl
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path

from pes_models.files.storage import cache_folder

FOLDER_LOCK = ".pes.lock"
_STAGING_NAME = re.compile(r"\..*\.[0-9a-f]{8}\.partial(?!\.replaced)(\.[^.]+)?", re.DOTALL)
_LOCK, _WHOLE = "lock", "whole"
_UNLOCKED_LIFE_S = 86400
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class WriteError(OSError):
    """A file that could not be stored. The message names it, the cause and the remedy."""

    rescue = ""
    """A sentence that says where the work was stored instead."""

    def __str__(self) -> str:
        remedy = "Free some space" if self.errno in _NO_ROOM else "Check its folder and its disk"
        cached = Path(self.filename).is_relative_to(cache_folder(""))
        other = "move the cache with PES_CACHE" if cached else "choose another place"
        failure = f"Cannot write {self.filename}: {self.strerror}. {remedy}, or {other}."
        return f"{failure} {self.rescue}".rstrip()


class StagingFolder:
    """A hidden folder in which `temporary` is written, under the name that it will be given."""

    def __init__(self, home: Path, name: str) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self._name, self._protected = name, False
        self._descriptor: int | None = None
        while self._descriptor is None:
            self.folder = home / f".{name[:40]}.{uuid.uuid4().hex[:8]}.partial"
            self.folder.mkdir()
            try:
                self._descriptor = _lock(self.folder / _LOCK, os.O_CREAT)
                if self._descriptor is not None:
                    self.temporary.parent.mkdir()
            except OSError:
                self.close()
                raise

    @property
    def temporary(self) -> Path:
        return self.folder / "new" / self._name

    @property
    def replaced(self) -> Path:
        """The folder for the files that make way, until all of the new ones are in place."""
        return self.folder / "old"

    def move_to(self, home: Path) -> None:
        self.folder = self.folder.rename(home / self.folder.name)

    def sync(self) -> None:
        inside = self.temporary.rglob("*") if self.temporary.is_dir() else ()
        for written in (*inside, self.temporary):
            sync(written)

    def protect(self) -> None:
        """Mark it as holding work that must survive, even a kill."""
        self._protected = True
        # On a full disk, the work can still be put in place.
        with suppress(OSError):
            (self.folder / _WHOLE).touch()

    def release(self) -> None:
        self._protected = False
        with suppress(OSError):
            (self.folder / _WHOLE).unlink()

    def close(self) -> None:
        if not self._protected:
            shutil.rmtree(self.folder, ignore_errors=True)
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
            # On NFS an open file outlives its removal, and keeps its folder.
            with suppress(OSError):
                self.folder.rmdir()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary name, which becomes `path` once it is whole, whatever file was there.

    This is for the program's own files, such as the cache. What a user names is an `Output`.
    """
    _clear_once(path.parent)
    with failures_named(path):
        staging = StagingFolder(path.parent, path.name)
    try:
        with failures_named(path, staging):
            yield staging.temporary
        with failures_named(path):
            staging.sync()
            staging.temporary.replace(path)
            sync(path.parent)
    finally:
        staging.close()


def replace_file(path: Path, content: bytes | memoryview) -> None:
    """As `replacing`, for content that is in memory."""
    with replacing(path) as temporary:
        temporary.write_bytes(content)


@contextmanager
def failures_named(path: Path, staging: StagingFolder | None = None) -> Iterator[None]:
    """Turn an OSError into a WriteError for `path`; with a `staging`, only one of writing there."""
    try:
        yield
    except OSError as error:
        file = error.filename2 or error.filename
        staged = staging and file and Path(str(file)).is_relative_to(staging.folder)
        if not staging or staged or (error.errno in _NO_ROOM and not file):
            reason = os.strerror(error.errno) if error.errno else error.strerror or str(error)
            named = WriteError(error.errno, reason, str(path))
            named.rescue = getattr(error, "rescue", "")
            raise named from error
        raise


def clear_abandoned(home: Path) -> None:
    """Delete the staging folders in the folder `home` whose writers were killed."""
    for staging in home.glob(".*.partial*"):
        if not _STAGING_NAME.fullmatch(staging.name) or staging.is_symlink():
            continue
        with suppress(OSError):
            if not (staging / _LOCK).exists():
                if time.time() - staging.stat().st_mtime > _UNLOCKED_LIFE_S:
                    _delete(staging)
                else:
                    # Killed before it had its lock, or while tidying up. A live writer tries again.
                    for folder in (*sorted(staging.rglob("*"), reverse=True), staging):
                        folder.rmdir()
            elif (descriptor := _lock(staging / _LOCK, 0, fcntl.LOCK_NB)) is not None:
                with open(descriptor, "rb"):
                    _delete(staging)


def _delete(staging: Path) -> None:
    if staging.is_file():
        staging.unlink()
    elif not (staging / _WHOLE).exists():
        shutil.rmtree(staging)


_clear_once = cache(clear_abandoned)


def locked_folder(folder: Path) -> AbstractContextManager[None]:
    """The lock of whoever gives or takes names in `folder`, held for just that moment."""
    return locked(folder / FOLDER_LOCK)


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Wait for the lock `file`, which exists only while it is held."""
    while (descriptor := _lock(file, os.O_CREAT)) is None:
        file.parent.stat()
    try:
        yield
    finally:
        with suppress(OSError):
            file.unlink()
        os.close(descriptor)


def sync(path: Path) -> None:
    """Flush a file or folder to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _lock(file: Path, open_flags: int, lock_flags: int = 0) -> int | None:
    """The locked file's descriptor, or None if its last holder took the file away."""
    descriptor, held = None, False
    try:
        with suppress(FileNotFoundError):
            descriptor = os.open(file, os.O_RDWR | os.O_NOFOLLOW | open_flags, 0o666)
            fcntl.flock(descriptor, fcntl.LOCK_EX | lock_flags)
            held = os.path.samestat(os.fstat(descriptor), file.stat())
    finally:
        if descriptor is not None and not held:
            os.close(descriptor)
    return descriptor if held else None
