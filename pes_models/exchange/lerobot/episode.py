"""Reads one episode's columns, pictures and videos from a LeRobot dataset."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
import pyarrow as pa

from pes_models.exchange import sidecar
from pes_models.exchange.depth import depth_error, is_grey
from pes_models.exchange.importer import FieldError, checking_limits, reading
from pes_models.exchange.lerobot.folder import Folder
from pes_models.exchange.lerobot.table import EpisodeTable
from pes_models.exchange.lerobot.video import EpisodeVideo
from pes_models.exchange.lerobot.writer import sidecar_path
from pes_models.exchange.recording import read_numbers
from pes_models.files.image_file import decode_image
from pes_models.files.limits import require_bytes, require_steps

_PICTURE_ROWS = 32
_NUMBER_ROWS = 1 << 16
_KEEPING_DEPTH = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
_SUCCESS_KEYS = ("next.success", "is_episode_successful")


class OpenFiles:
    """The table and the videos that were read last, which the next episode is likely to share."""

    def __init__(self) -> None:
        self._table: EpisodeTable | None = None
        self._videos: dict[str, EpisodeVideo] = {}

    def table(self, path: Path, where: str) -> EpisodeTable:
        if self._table is None or self._table.path != path:
            self._table = EpisodeTable(path, where)
        return self._table

    def video(self, path: Path, key: str, where: str) -> EpisodeVideo:
        if key in self._videos and self._videos[key].path != path:
            self._videos.pop(key).close()
        if key not in self._videos:
            self._videos[key] = EpisodeVideo(path, key, where)
        return self._videos[key]

    def close(self) -> None:
        self._table = None
        while self._videos:
            self._videos.popitem()[1].close()


@dataclass(frozen=True, eq=False)
class LeRobotEpisode:
    """A `RawEpisode` of a LeRobot dataset. `row` is what `meta` lists about it."""

    folder: Folder
    files: OpenFiles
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
        with reading(key), checking_limits(key) as where:
            yield from self._video(key, where) if is_video else self._pictures(key, where)

    def sidecar(self) -> bytes | None:
        relative = sidecar_path(self.row["episode_index"])
        with reading(sidecar.NAME), checking_limits(sidecar.NAME) as where:
            if not (self.folder.root / relative).exists():
                return None
            file = self.folder.file(relative, sidecar.NAME)
            require_bytes(file.stat().st_size, where)
            return file.read_bytes()

    def sim_states(self) -> None:
        return None

    def stamps_s(self) -> np.ndarray:
        stamps_s = read_numbers(self, "timestamp", 1)[:, 0]
        if (wrong := np.flatnonzero(np.diff(stamps_s) <= 0)).size:
            raise FieldError("timestamp", f"does not increase after step {wrong[0]}")
        return stamps_s

    def success(self) -> bool | None:
        key = next((key for key in _SUCCESS_KEYS if key in self.folder.info["features"]), None)
        return None if key is None else bool(read_numbers(self, key)[-1].all())

    def base_m(self) -> np.ndarray:
        return np.zeros(3)

    def _column(self, key: str, batch_rows: int) -> Iterator[pa.Array]:
        with reading(key), checking_limits(key) as where:
            require_steps(self.row["length"], where)
            table = self.files.table(self.folder.episode_file(self.row), where)
            yield from table.column(key, self.row["episode_index"], batch_rows, where)

    def _pictures(self, key: str, where: str) -> Iterator[np.ndarray]:
        cells = (cell for part in self._column(key, _PICTURE_ROWS) for cell in part.to_pylist())
        for step, cell in enumerate(cells):
            content = cell["bytes"]
            if content is None:
                file = self.folder.file(cell["path"], key)
                require_bytes(file.stat().st_size, where)
                content = file.read_bytes()
            picture = decode_image(np.frombuffer(content, np.uint8), where, _KEEPING_DEPTH)
            if picture is None:
                raise FieldError(key, f"holds no readable picture at step {step}")
            if picture.dtype != np.uint8 and is_grey(picture):
                raise depth_error(key)
            if picture.dtype == np.uint16:
                picture = (picture >> 8).astype(np.uint8)
            yield picture[..., ::-1]

    def _video(self, key: str, where: str) -> Iterator[np.ndarray]:
        """The frame at each step's time, which is how LeRobot itself finds them."""
        times_s = self.stamps_s() + self.row.get(f"videos/{key}/from_timestamp", 0.0)
        try:
            video = self.files.video(self.folder.episode_file(self.row, key), key, where)
            yield from video.frames(times_s, 0.5 / self.folder.info["fps"])
        except av.FFmpegError as error:
            raise ValueError(error) from error
