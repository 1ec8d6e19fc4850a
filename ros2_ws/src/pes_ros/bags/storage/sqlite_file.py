"""Reads rosbag2's SQLite storage, and never writes to it or beside it.

The reader of `rosbags` refuses a file that was cut off, misses what is in SQLite's log, and hides
the order of writing, which shows a clock that was set back.
"""

import os
import shutil
import sqlite3
import struct
from collections.abc import Iterator
from pathlib import Path

from pes_ros.bags.storage.records import StoredMessage

_LOGS = ("-wal", "-journal")
_PAGES = struct.Struct(">16xH10xI")


class SqliteFile:
    """An open .db3 file. A place is a message's row, and `scratch` a free name for a copy."""

    def __init__(self, path: Path, scratch: Path) -> None:
        path, size = path.resolve(), path.stat().st_size
        beside = {log: Path(f"{path}{log}") for log in _LOGS}
        logs = [log for log, file in beside.items() if file.is_file() and file.stat().st_size]
        page_bytes, pages = _pages(path)
        torn_bytes = size % page_bytes
        self.cut = bool(logs) or size != pages * page_bytes
        uri = f"{path.as_uri()}?immutable=1"
        # Both mean writing: a log is merged, and a torn page dropped lest it be read as zeros.
        if logs or torn_bytes:
            for suffix in ["", *logs]:
                shutil.copyfile(f"{path}{suffix}", f"{scratch}{suffix}")
            os.truncate(scratch, size - torn_bytes)
            uri = scratch.as_uri()
        # SQLite itself refuses a value of over 1 GB.
        self._database = sqlite3.connect(uri, uri=True)

    def entries(self) -> Iterator[StoredMessage]:
        try:
            topics = self._topics()
            rows = "SELECT rowid, topic_id, timestamp, data FROM messages ORDER BY rowid"
            for row, topic, log_ns, data in self._database.execute(rows):
                if topic not in topics or not (isinstance(log_ns, int) and isinstance(data, bytes)):
                    raise sqlite3.DatabaseError(f"message {row} has no topic, time or data")
                yield StoredMessage(*topics[topic], log_ns, (row, 0), data)
        except sqlite3.Error as error:
            if not self.cut:
                raise ValueError(error) from error

    def read(self, place: tuple[int, int]) -> bytes:
        try:
            rows = self._database.execute("SELECT data FROM messages WHERE rowid = ?", place[:1])
            return rows.fetchone()[0]
        except sqlite3.Error as error:
            raise ValueError(error) from error

    def close(self) -> None:
        self._database.close()

    def _topics(self) -> dict[int, tuple[str, str]]:
        execute = self._database.execute
        # Without this, SQLite refuses all of a file that is shorter than its header says.
        execute("PRAGMA writable_schema = ON")
        tables = {name for (name,) in execute("SELECT name FROM sqlite_master WHERE type='table'")}
        if not tables >= {"topics", "messages"}:
            raise sqlite3.DatabaseError("it lacks rosbag2's tables")
        rows = execute("SELECT id, name, type FROM topics")
        return {number: (str(name), str(kind)) for number, name, kind in rows}


def _pages(path: Path) -> tuple[int, int]:
    """Their size and number, by the header."""
    with path.open("rb") as file:
        page_bytes, pages = _PAGES.unpack(file.read(_PAGES.size).ljust(_PAGES.size))
    return (page_bytes if page_bytes > 1 else 65536), pages
