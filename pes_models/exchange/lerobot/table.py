"""Reads episodes' rows from one Parquet file of a LeRobot dataset, in one pass for each column."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pes_models.exchange.importer import FieldError
from pes_models.exchange.lerobot.folder import open_table, require_groups
from pes_models.files.limits import require_bytes, require_steps

_INDEX = "episode_index"


class EpisodeTable:
    """An open Parquet file of steps.

    In v3 a file holds many episodes, so each column goes on from where its last one ended.
    """

    def __init__(self, path: Path, where: str) -> None:
        self.path, self._file = path, open_table(path)
        metadata = self._file.metadata
        self._groups = range(metadata.num_row_groups)
        require_groups(self._file, self._groups, where)
        require_bytes(8 * metadata.num_rows, where)
        self._starts = np.cumsum([0, *(metadata.row_group(one).num_rows for one in self._groups)])
        self._columns = set(self._file.schema_arrow.names)
        self._cursors: dict[str, tuple[int, list[pa.RecordBatch], Iterator[pa.RecordBatch]]] = {}
        self._spans = self._episode_spans()

    def column(self, key: str, episode: int, batch_rows: int, where: str) -> Iterator[pa.Array]:
        """The episode's cells, in pieces."""
        if key not in self._columns:
            raise FieldError(key, "is missing")
        start, stop = self._spans.get(episode, (0, 0))
        count = 0
        for batch in self._rows(key, start, stop, batch_rows):
            part = batch[key].filter(pc.equal(batch[_INDEX], episode))
            count += len(part)
            require_steps(count, where)
            yield part

    def _episode_spans(self) -> dict[int, tuple[int, int]]:
        """Each episode's first row, and the one after its last."""
        if _INDEX not in self._columns:
            raise FieldError(_INDEX, "is missing")
        spans: dict[int, tuple[int, int]] = {}
        row = 0
        for batch in self._file.iter_batches(columns=[_INDEX], use_threads=False):
            runs = pc.run_end_encode(batch[_INDEX])
            ends = [row + end for end in runs.run_ends.to_pylist()]
            for episode, first, end in zip(
                runs.values.to_pylist(), [row, *ends], ends, strict=False
            ):
                spans[episode] = (spans.get(episode, (first,))[0], end)
            row += len(batch)
        return spans

    def _rows(self, key: str, start: int, stop: int, batch_rows: int) -> Iterator[pa.RecordBatch]:
        group = int(np.searchsorted(self._starts, start, side="right")) - 1
        # A cursor that met an error, or was left half way, is not put back.
        row, held, batches = self._cursors.pop(key, (stop, [], iter(())))
        if not self._starts[group] <= row + sum(map(len, held)) or row > start:
            row, held = int(self._starts[group]), []
            batches = self._batches(key, group, batch_rows)
        while row < stop:
            held = held or [next(batches)]
            if row + len(held[0]) > start:
                first = max(start - row, 0)
                yield held[0].slice(first, stop - row - first)
            if row + len(held[0]) > stop:
                break
            row += len(held.pop())
        self._cursors[key] = (row, held, batches)

    def _batches(self, key: str, first_group: int, batch_rows: int) -> Iterator[pa.RecordBatch]:
        for group in self._groups[first_group:]:
            yield from self._file.iter_batches(
                batch_rows, [group], [_INDEX, key], use_threads=False
            )
        raise ValueError(f"{self.path.name} has fewer rows than it declares")
