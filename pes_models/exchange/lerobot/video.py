"""Reads the frames at given times from one video file of a LeRobot dataset."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from pes_models.exchange.depth import depth_error
from pes_models.exchange.importer import FieldError
from pes_models.files.limits import require_frame

_DECODED_AHEAD_S = 1.0


class EpisodeVideo:
    """An open video file of one camera.

    In v3 a file holds many episodes, and opening it reads the index of all. So it stays open.
    """

    def __init__(self, path: Path, key: str, where: str) -> None:
        self.path, self._key, self._where = path, key, where
        with ExitStack() as stack:
            file = stack.enter_context(path.open("rb"))
            # Held to MP4, FFmpeg cannot take the file for a playlist of other files or addresses.
            self._container = stack.enter_context(av.open(file, "r", format="mp4"))
            self._stream = self._container.streams.video[0]
            require_frame(self._stream.height, self._stream.width, where)
            self.close = stack.pop_all().close
        self._to_rgb = VideoReformatter()
        self._decoded: Iterator[av.VideoFrame] = iter(())
        self._reached_s = math.inf

    def frames(self, times_s: np.ndarray, tolerance_s: float) -> Iterator[np.ndarray]:
        """uint8 RGB, for each of these ascending times."""
        if not tolerance_s < times_s[0] - self._reached_s < _DECODED_AHEAD_S:
            self._container.seek(int(times_s[0] / self._stream.time_base), stream=self._stream)
            self._decoded = self._container.decode(self._stream)
        self._reached_s, step = math.inf, 0
        for frame in self._decoded:
            if frame.time >= times_s[step] + tolerance_s:
                break
            if frame.time >= times_s[step] - tolerance_s:
                yield self._rgb(frame)
                step += 1
                if step == len(times_s):
                    self._reached_s = frame.time
                    return
        raise FieldError(
            self._key, f"has no frame for step {step}, at {times_s[step]:.3f} s of its video"
        )

    def _rgb(self, frame: av.VideoFrame) -> np.ndarray:
        require_frame(frame.height, frame.width, self._where)
        first, *others = frame.format.components
        if not others and first.bits > 8:
            raise depth_error(self._key)
        return self._to_rgb.reformat(frame, format="rgb24").to_ndarray()
