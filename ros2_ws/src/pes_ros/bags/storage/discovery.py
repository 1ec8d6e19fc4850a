"""Which files under a path are bags, and which of them belong to one recording."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path

from pydantic import BaseModel

from pes_models.errors import InputError
from pes_models.exchange.importer import FieldError, natural_order
from pes_models.files.yaml_file import read_model
from pes_ros.bags.storage import records
from pes_ros.bags.storage.bag import Bag, open_bag

METADATA = "metadata.yaml"
_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_MAX_DEPTH = 4
# Between two files of a split recording, time goes straight on.
_SEAM_NS = (-0.1e9, 0.5e9)


class _Contents(BaseModel):
    relative_file_paths: list[str]
    message_count: int


class _Metadata(BaseModel):
    rosbag2_bagfile_information: _Contents


@dataclass(frozen=True)
class Recording:
    """One episode's files. `declared_count` is that of the messages, by its metadata.yaml."""

    path: Path
    files: tuple[Path, ...]
    declared_count: int | None = None
    remark: str | None = None

    def remarks(self, bag: Bag) -> Iterator[str]:
        if self.remark:
            yield self.remark
        if bag.cut:
            yield "it was never closed, or was cut off, and is read as far as it goes"
        if bag.count < (self.declared_count or 0):
            yield f"it holds {bag.count} of the {self.declared_count} messages in its {METADATA}"


def holds_bags(path: Path) -> bool:
    """Whether the path is a bag, or a folder with bags in it."""
    if path.is_dir():
        return any(_stored_in(folder) for folder in _folders(path))
    return _is_stored(path) or (path.name == METADATA and bool(_stored_in(path.parent)))


def find_recordings(path: Path) -> list[Recording]:
    """The recordings at or under a path, in natural order."""
    if path.name == METADATA:
        return _recordings_in(path.parent)
    if not path.is_dir():
        return [Recording(path, (path,))]
    found = {str(one.path): one for folder in _folders(path) for one in _recordings_in(folder)}
    return [found[name] for name in natural_order(found)]


def _folders(folder: Path, depth: int = 0) -> Iterator[Path]:
    yield folder
    for child in _children(folder) if depth < _MAX_DEPTH else ():
        if child.is_dir() and not folder.resolve().is_relative_to(child.resolve()):
            yield from _folders(child, depth + 1)


def _children(folder: Path) -> list[Path]:
    try:
        names = [path.name for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder} cannot be listed ({error.strerror}). Check it.") from error
    return [folder / name for name in natural_order(names)]


def _is_stored(path: Path) -> bool:
    """The name counts too, so that a ruined file is reported and not passed over."""
    starts = (records.MCAP, records.SQLITE, records.ZSTD, records.ROS1)
    named = path.name.endswith(_SUFFIXES) and path.is_file()
    return named or records.first_bytes(path).startswith(starts)


def _stored_in(folder: Path) -> list[Path]:
    """A file's packed twin is left by a recorder that was killed while packing, or by a player."""
    files = dict.fromkeys(filter(_is_stored, _children(folder)))
    return [
        file for file in files if not (file.suffix == ".zstd" and file.with_suffix("") in files)
    ]


def _recordings_in(folder: Path) -> list[Recording]:
    files = _stored_in(folder)
    with suppress(InputError):
        return [_as_declared(folder, files)]
    runs = [tuple(run) for _, run in groupby(files, key=_without_numbers)]
    if len(runs) == 1 and _is_split(runs[0]):
        return [_rejoined(folder, runs[0])]
    recordings = []
    for run in runs:
        if len(runs) > 1 and _is_split(run):
            recordings.append(_rejoined(run[0], run))
        else:
            recordings += [Recording(file, (file,)) for file in run]
    return recordings


def _as_declared(folder: Path, files: list[Path]) -> Recording:
    """Only the last part of each listed name counts, so none leads out of the folder."""
    contents = read_model(folder / METADATA, _Metadata).rosbag2_bagfile_information
    others = {file.name.removesuffix(".zstd"): file for file in files}
    names = dict.fromkeys(Path(name).name for name in contents.relative_file_paths)
    listed = tuple(others.pop(name.removesuffix(".zstd"), folder / name) for name in names)
    if others and not any(file.is_file() for file in listed):
        # They were renamed, as happens together with their folder.
        return Recording(folder, tuple(files), contents.message_count)
    remark = f"{METADATA} does not list {', '.join(others)}, which is not read" if others else None
    return Recording(folder, listed, contents.message_count, remark)


def _rejoined(path: Path, files: tuple[Path, ...]) -> Recording:
    remark = f"it has no usable {METADATA}, and files that run on in time are read as one episode"
    return Recording(path, files, remark=remark)


def _without_numbers(file: Path) -> str:
    return re.sub(r"[0-9]+", "", file.name.removesuffix(".zstd"))


def _is_split(files: tuple[Path, ...]) -> bool:
    """Names cannot tell the parts of one recording from one file per episode, but times can."""
    spans_ns = []
    for file in files if len(files) > 1 else ():
        with suppress(FieldError), open_bag([file]) as bag:
            if bag.count:
                spans_ns.append((bag.first_ns, bag.last_ns))
    seams = [
        old[0] < new[0] and _SEAM_NS[0] < new[0] - old[1] < _SEAM_NS[1]
        for old, new in pairwise(spans_ns)
    ]
    return any(seams) and 2 * sum(seams) >= len(seams)
