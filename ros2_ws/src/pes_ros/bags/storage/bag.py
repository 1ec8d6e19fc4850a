"""One recording, whatever files it is stored in."""

import math
import struct
import tempfile
import zlib
from array import array
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pes_models.exchange.importer import FieldError, reading
from pes_models.files.lfs import require_fetched
from pes_ros.bags.storage import message_types, records
from pes_ros.bags.storage.sqlite_file import SqliteFile

MAX_MESSAGES = 10_000_000
_STAMP_END = 12
_COLUMNS = 6


@dataclass(frozen=True, eq=False)
class Topic:
    """A topic's N messages, in the order of their arrival.

    Attributes:
        log_ns: (N,) when the recorder received each.
        stamp_ns: (N,) its header's stamp, or 0.
        checksums: (N,) equal for messages with equal content.
        places: (N, 3) its file's number, and its place there.
    """

    name: str
    kind: str
    log_ns: np.ndarray
    stamp_ns: np.ndarray
    checksums: np.ndarray
    places: np.ndarray

    @property
    def count(self) -> int:
        return len(self.log_ns)

    @property
    def written_order(self) -> np.ndarray:
        """(N,) its messages' indexes, in the order of the files."""
        return np.lexsort(self.places.T[::-1])

    def part(self, indexes: Sequence[int] | np.ndarray) -> "Topic":
        """Only these of its messages."""
        columns = (self.log_ns, self.stamp_ns, self.checksums, self.places)
        return Topic(self.name, self.kind, *(column[np.asarray(indexes)] for column in columns))


@dataclass
class Bag:
    """An index of a bag's messages. They stay on disk until they are asked for.

    A topic of a type that is never read is listed without its messages. `cut` names the files
    whose end is missing, and `count`, `first_ns` and `last_ns` cover all topics.
    """

    files: list[records.StorageFile]
    topics: dict[str, Topic] = field(default_factory=dict)
    cut: list[str] = field(default_factory=list)
    count: int = 0
    first_ns: float = math.inf
    last_ns: float = -math.inf

    def message(self, topic: Topic, index: int) -> Any:
        file, outer, inner = topic.places[index].tolist()
        try:
            data = records.unpack_message(self.files[file].read((outer, inner)), topic.name)
            return message_types.decode(data, topic.kind)
        except (OSError, ValueError, TypeError) as error:
            problem = f"has a damaged message, number {index + 1} ({error})"
            raise FieldError(topic.name, problem) from error

    def messages(self, topic: Topic) -> Iterator[Any]:
        return (self.message(topic, index) for index in range(topic.count))


@contextmanager
def open_bag(paths: Sequence[Path]) -> Iterator[Bag]:
    """Open the files of one recording, and index their messages."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pes_bag_")))
        bag = Bag([])
        rows: dict[tuple[str, str], array] = {}
        for number, path in enumerate(paths):
            with reading(path.name):
                file = _open_file(path, scratch.resolve() / str(number))
                stack.callback(file.close)
                bag.files.append(file)
                for entry in file.entries():
                    _add(bag, rows.setdefault(entry[:2], array("q")), entry)
            if file.cut:
                bag.cut.append(path.name)
        # Of two types under one name, the one that can be read stands.
        for (name, kind), values in sorted(rows.items(), key=lambda item: len(item[1])):
            table = np.frombuffer(values, np.int64).reshape(-1, _COLUMNS)
            table = table[np.argsort(table[:, 0], kind="stable")]
            bag.topics[name] = Topic(
                name, kind, table[:, 0], table[:, 1], table[:, 2], table[:, 3:]
            )
        yield bag


def _open_file(path: Path, scratch: Path) -> records.StorageFile:
    name = path.name
    if not path.is_file():
        raise FieldError(name, "is listed in metadata.yaml, but is missing. Copy the whole bag")
    require_fetched(path)
    if records.first_bytes(path).startswith(records.ZSTD):
        records.unpack_file(path, scratch.with_suffix(".unpacked"))
        path = scratch.with_suffix(".unpacked")
    start = records.first_bytes(path)
    if start == records.SQLITE:
        return SqliteFile(path, scratch)
    if start.startswith(records.ROS1):
        raise FieldError(name, "is a ROS 1 bag. Convert it with `rosbags-convert`")
    # A recorder that is killed just after a split leaves an empty file.
    if records.MCAP.startswith(start[: len(records.MCAP)]):
        from pes_ros.bags.storage.mcap_file import McapFile

        return McapFile(path, name)
    raise FieldError(name, "is neither MCAP nor SQLite. Restore it from a copy")


def _add(bag: Bag, rows: array, entry: records.StoredMessage) -> None:
    bag.count += 1
    if bag.count > MAX_MESSAGES:
        raise FieldError(None, f"has over {MAX_MESSAGES:,} messages, which is a bag's limit")
    if not 0 <= entry.log_ns < 1 << 62:
        raise FieldError(entry.topic, f"has a message with the impossible time {entry.log_ns} ns")
    bag.first_ns, bag.last_ns = min(bag.first_ns, entry.log_ns), max(bag.last_ns, entry.log_ns)
    if entry.kind in message_types.READ:
        stamp_ns = _stamp_ns(entry) if entry.kind in message_types.STAMPED else 0
        rows.extend(
            (entry.log_ns, stamp_ns, zlib.crc32(entry.data), len(bag.files) - 1, *entry.place)
        )


def _stamp_ns(entry: records.StoredMessage) -> int:
    """A header comes right after the four bytes of CDR, of which the second tells the order."""
    data = records.unpack_message(entry.data, entry.topic, _STAMP_END)
    if len(data) < _STAMP_END:
        return 0
    seconds, nanoseconds = struct.unpack_from("<iI" if data[1] else ">iI", data, 4)
    return seconds * 10**9 + nanoseconds
