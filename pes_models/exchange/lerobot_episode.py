"""Reads one episode's columns, pictures and videos from a LeRobot dataset."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import av
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pes_models.exchange import original
from pes_models.exchange.lerobot_export import original_path
from pes_models.exchange.lerobot_folder import Folder, open_table, require_groups
from pes_models.exchange.recording import numbers
from pes_models.exchange.source import FieldError, limited, reading
from pes_models.image_file import decode_image
from pes_models.limits import require_bytes, require_frame, require_steps

_PICTURE_ROWS = 256
_NUMBER_ROWS = 1 << 16
_SUCCESS_KEYS = ("next.success", "is_episode_successful")


@dataclass(frozen=True, eq=False)
class LeRobotEpisode:
    """A `Take`. `row` is what `meta` lists about it."""

    folder: Folder
    row: Mapping[str, Any]
    held_out: bool | None

    @property
    def name(self) -> str:
        return f"episode {self.row['episode_index']}"

    def array(self, key: str) -> np.ndarray:
        rows = [row for part in self._column(key, _NUMBER_ROWS) for row in part.to_pylist()]
        if len(rows) != self.row["length"]:
            listed = self.row["length"]
            raise FieldError(key, f"has {len(rows)} steps, but the episode's length is {listed}")
        with reading(key):
            return np.array(rows, dtype=np.float64)

    def frames(self, key: str) -> Iterator[np.ndarray]:
        is_video = self.folder.info["features"].get(key, {}).get("dtype") == "video"
        with reading(key), limited(key) as where:
            yield from self._video(key, where) if is_video else self._pictures(key, where)

    def original(self) -> bytes | None:
        relative = original_path(self.row["episode_index"])
        with reading(original.NAME), limited(original.NAME) as where:
            if not (self.folder.root / relative).exists():
                return None
            file = self.folder.file(relative, original.NAME)
            require_bytes(file.stat().st_size, where)
            return file.read_bytes()

    def identity(self) -> None:
        return None

    def stamps_s(self) -> np.ndarray:
        stamps_s = numbers(self, "timestamp", 1)[:, 0]
        if (wrong := np.flatnonzero(np.diff(stamps_s) <= 0)).size:
            raise FieldError("timestamp", f"does not increase after step {wrong[0]}")
        return stamps_s

    def success(self) -> bool | None:
        key = next((key for key in _SUCCESS_KEYS if key in self.folder.info["features"]), None)
        return None if key is None else bool(numbers(self, key)[-1].all())

    def base_m(self) -> np.ndarray:
        return np.zeros(3)

    def _column(self, key: str, batch_rows: int) -> Iterator[pa.Array]:
        """This episode's part of the column, in pieces. In v3, one file holds many episodes."""
        index, count = self.row["episode_index"], 0
        with reading(key), limited(key) as where:
            require_steps(self.row["length"], where)
            with open_table(self.folder.episode_file(self.row)) as table:
                if key not in table.schema_arrow.names:
                    raise FieldError(key, "is missing")
                groups = _groups_with(table.metadata, index)
                require_groups(table, groups, where)
                columns = ["episode_index", key]
                for batch in table.iter_batches(batch_rows, groups, columns, use_threads=False):
                    part = batch[key].filter(pc.equal(batch["episode_index"], index))
                    count += len(part)
                    require_steps(count, where)
                    yield part

    def _pictures(self, key: str, where: str) -> Iterator[np.ndarray]:
        cells = (cell for part in self._column(key, _PICTURE_ROWS) for cell in part.to_pylist())
        for step, cell in enumerate(cells):
            content = cell["bytes"]
            if content is None:
                file = self.folder.file(cell["path"], key)
                require_bytes(file.stat().st_size, where)
                content = file.read_bytes()
            picture = decode_image(np.frombuffer(content, np.uint8), where)
            if picture is None:
                raise FieldError(key, f"holds no readable picture at step {step}")
            yield picture[..., ::-1]

    def _video(self, key: str, where: str) -> Iterator[np.ndarray]:
        """The frame at each step's time, which is how LeRobot itself finds them."""
        times_s = self.stamps_s() + self.row.get(f"videos/{key}/from_timestamp", 0.0)
        tolerance_s, step = 0.5 / self.folder.info["fps"], 0
        try:
            # Held to MP4, FFmpeg cannot take the file for a playlist of other files or addresses.
            with (
                self.folder.episode_file(self.row, key).open("rb") as file,
                av.open(file, "r", format="mp4") as container,
            ):
                stream = container.streams.video[0]
                require_frame(stream.height, stream.width, where)
                container.seek(int(times_s[0] / stream.time_base), stream=stream)
                for frame in container.decode(stream):
                    if frame.time >= times_s[step] + tolerance_s:
                        break
                    if frame.time >= times_s[step] - tolerance_s:
                        require_frame(frame.height, frame.width, where)
                        yield frame.to_ndarray(format="rgb24")
                        step += 1
                        if step == len(times_s):
                            return
        except av.FFmpegError as error:
            raise ValueError(error) from error
        raise FieldError(
            key, f"has no frame for step {step}, at {times_s[step]:.3f} s of its video"
        )


def _groups_with(metadata: Any, episode_index: int) -> list[int]:
    """The row groups that may hold the episode."""
    paths = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
    column, groups = paths.index("episode_index"), []
    for group in range(metadata.num_row_groups):
        span = metadata.row_group(group).column(column).statistics
        if not (span and span.has_min_max) or span.min <= episode_index <= span.max:
            groups.append(group)
    return groups
