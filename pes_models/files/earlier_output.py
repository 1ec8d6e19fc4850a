"""Finds the files at an output's place that `--force` may replace."""

import fcntl
import os
import re
from collections.abc import Iterator
from pathlib import Path

from pes_models.errors import InputError
from pes_models.files.output_kinds import OutputKind


def replaceable_files(path: Path, kind: OutputKind) -> list[Path]:
    """The files of an earlier output at `path`. Refuses a place that holds something else."""
    if not path.exists():
        return []
    if path.is_dir():
        if not kind.files:
            raise InputError(f"{path} is a folder. Name a file.")
        return _own_files(path, kind)
    if path.is_file() and (_is_empty(path) or (not kind.files and kind.recognises(path))):
        return [path]
    raise InputError(
        f"{path} is not {kind.name}, so --force does not replace it. Choose another name."
    )


def _own_files(folder: Path, kind: OutputKind) -> list[Path]:
    if kind.exclusive and _is_recorded_into(folder):
        raise InputError(f"Another process is adding episodes to {folder}. Let it end first.")
    own, others = [], []
    for path, ours in _entries(folder, folder, kind):
        if ours:
            own.append(path)
        elif not path.name.startswith(".") and path.name != "lost+found":
            others.append(path)
    if (own or others) and not kind.recognises(folder):
        raise InputError(f"{folder} is a folder with other contents. Choose another name.")
    if others and kind.exclusive:
        raise _in_the_way(folder, others[0], kind)
    return own


def _entries(top: Path, folder: Path, kind: OutputKind) -> Iterator[tuple[Path, bool]]:
    """What is in `folder`, and whether it is the kind's. Only the kind's folders are entered."""
    for path in sorted(folder.iterdir()):
        names = path.relative_to(top).parts
        matches = [
            (len(parts) > len(names), test)
            for pattern, test in kind.files.items()
            if len(parts := pattern.split("/")) >= len(names)
            and all(map(re.fullmatch, parts, names))
        ]
        if not matches:
            yield path, False
            continue
        is_folder, test = matches[0]
        if path.is_symlink() or not (path.is_dir() if is_folder else path.is_file()):
            raise _in_the_way(top, path, kind)
        if is_folder:
            yield from _entries(top, path, kind)
        elif _is_empty(path) or test(path):
            yield path, True
        else:
            raise _in_the_way(top, path, kind)


def _in_the_way(folder: Path, path: Path, kind: OutputKind) -> InputError:
    what = "a link" if path.is_symlink() else f"not part of {kind.name}"
    return InputError(
        f"{folder} is a folder with other contents: {path.relative_to(folder)} is {what}, so "
        "--force does not replace it. Move that, or choose another name."
    )


def _is_recorded_into(folder: Path) -> bool:
    """A `DatasetWriter` holds a shared lock on its folder."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def _is_empty(file: Path) -> bool:
    return file.stat().st_size == 0
