"""Finds the files of a LeRobot dataset, v2.1 or v3, and never one outside it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pes_models.errors import InputError
from pes_models.exchange.importer import FieldError, checking_limits, reading
from pes_models.files.json_file import parse_json, read_json
from pes_models.files.lfs import require_fetched
from pes_models.files.limits import MAX_JSON_BYTES, require_bytes

INFO = "meta/info.json"
VERSIONS = ("v2.0", "v2.1", "v3.0")
# Without a buffer, a column's whole row group is read at once.
_BUFFER_BYTES = 1 << 20
_PLACEHOLDER = re.compile(r"\{(\w+)(?::(0?\d?d))?\}")


@dataclass(frozen=True)
class Folder:
    """A LeRobot dataset's folder, and the content of its meta/info.json."""

    root: Path
    info: Mapping[str, Any]

    def file(self, relative: str, field: str | None) -> Path:
        """The existing file at a path that the dataset gives."""
        with reading(field):
            root, path = self.root.resolve(), (self.root / relative).resolve()
            # In Hugging Face's cache, a dataset's files are links into a folder beside it.
            cached = root.parent.name == "snapshots" and path.parent == root.parents[1] / "blobs"
            if not (path.is_relative_to(root) or cached):
                raise FieldError(field, f"is at {relative}, outside the dataset, so was not opened")
            if not path.is_file():
                raise FieldError(field, f"is missing: there is no file {relative}")
        require_fetched(path)
        return path

    def episode_file(self, row: Mapping[str, Any], video_key: str | None = None) -> Path:
        """The table, or that video, of the episode that a row of `episode_rows` describes."""
        part = f"videos/{video_key}" if video_key else "data"
        with reading(video_key or "data_path"):
            values = {
                "video_key": video_key,
                "episode_index": row["episode_index"],
                "episode_chunk": row["episode_index"] // (self.info.get("chunks_size") or 1000),
                "chunk_index": row.get(f"{part}/chunk_index"),
                "file_index": row.get(f"{part}/file_index"),
            }
            # Not str.format, with which a template could reach attributes or fill the memory.
            relative = _PLACEHOLDER.sub(
                lambda found: format(values[found[1]], found[2] or ""),
                self.info["video_path" if video_key else "data_path"],
            )
        with checking_limits(None):
            return self.file(relative, video_key or "data_path")

    def episode_rows(self) -> Iterator[Mapping[str, Any] | FieldError]:
        """What `meta` lists about each episode, or why a part of the list cannot be read."""
        if self.info["codebase_version"].startswith("v2"):
            listing = self.file("meta/episodes.jsonl", "meta/episodes.jsonl")
            # Each line is JSON of its own, and large datasets have very many.
            require_bytes(listing.stat().st_size, str(listing))
            with listing.open("rb") as lines:
                for number, line in enumerate(iter(lambda: lines.readline(MAX_JSON_BYTES), b""), 1):
                    if line.strip():
                        yield _line(line, f"meta/episodes.jsonl, line {number}")
            return
        for path in sorted(self.root.glob("meta/episodes/*/*.parquet")):
            relative = str(path.relative_to(self.root))
            try:
                yield from self._table_rows(relative)
            except FieldError as error:
                yield error

    def _table_rows(self, relative: str) -> list[Mapping[str, Any]]:
        with reading(relative), open_table(self.file(relative, relative)) as table:
            require_groups(table, range(table.num_row_groups), str(self.root / relative))
            columns = [name for name in table.schema_arrow.names if not name.startswith("stats/")]
            return [_checked(row) for row in table.read(columns).to_pylist()]


def open_folder(root: Path) -> Folder:
    """Open a dataset, and refuse a version that cannot be imported."""
    with reading(INFO):
        folder = Folder(root, read_json(Folder(root, {}).file(INFO, INFO)))
        version = folder.info["codebase_version"]
    if version not in VERSIONS:
        raise InputError(
            f"{root} is a LeRobot {version} dataset, and {', '.join(VERSIONS)} can be imported. "
            "Convert it with LeRobot's own scripts."
        )
    return folder


def open_table(path: Path) -> pq.ParquetFile:
    """Open a Parquet file. Raises ValueError for a file that is none."""
    try:
        return pq.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False)
    except pa.ArrowException as error:
        raise ValueError(f"{path.name}: {error}") from error


def require_groups(table: pq.ParquetFile, groups: Iterable[int], where: str) -> None:
    """Refuse row groups that declare too much. A few bytes can encode a billion equal values."""
    for group in map(table.metadata.row_group, groups):
        values = sum(group.column(index).num_values for index in range(group.num_columns))
        require_bytes(max(group.total_byte_size, 8 * values), where)


def _line(line: bytes, field: str) -> Mapping[str, Any] | FieldError:
    try:
        with reading(field):
            return _checked(parse_json(line))
    except FieldError as error:
        return error


def _checked(row: Mapping[str, Any]) -> Mapping[str, Any]:
    if not all(isinstance(row[key], int) for key in ("episode_index", "length")):
        raise ValueError("an episode's index or length is no whole number")
    return row
