"""Recognises the pointer that Git leaves in a large file's place when Git LFS is missing."""

from contextlib import suppress
from pathlib import Path

from pes_models.errors import InputError

_MAX_BYTES = 1024
# The second is from before the format was called LFS, and its clients still accept it.
_STARTS = (b"version https://git-lfs.github.com/spec/", b"version https://hawser.github.com/spec/")


def require_fetched(*paths: Path) -> None:
    """Refuse a Git LFS pointer. Whatever else is wrong with a path is left to its reader."""
    for path in paths:
        with suppress(OSError):
            if path.is_file() and path.stat().st_size < _MAX_BYTES:
                require_content(path.read_bytes(), str(path))


def require_content(content: bytes, where: str) -> None:
    """Refuse bytes that are a Git LFS pointer."""
    if content.startswith(_STARTS):
        raise InputError(
            f"{where} is a Git LFS pointer, and not the file itself. Install Git LFS, and run "
            "`git lfs install && git lfs pull` in the repository that it came from."
        )
