"""The cameras' whole frames as JPEG, kept so that another crop or size needs no new recording."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from pes_models.errors import InputError
from pes_models.files.image_file import decode_image
from pes_models.files.limits import MAX_EPISODE_BYTES
from pes_models.robot.preprocess import Camera

JPEG_QUALITY = 90
_MOST_WAITING = 8
# Generous, for all that an episode holds of a step beside its images, and for its guide pictures.
_STATE_BYTES, _OTHER_BYTES = 4096, 32 << 20


@dataclass(frozen=True, eq=False)
class FullFrames:
    """One camera's frames of an episode.

    Attributes:
        jpegs: One for each step. An empty one repeats the last, as a slow camera does.
        lens: The fields of a ROS camera calibration file, if the lens is known.
    """

    width: int
    height: int
    jpegs: Iterable[bytes]
    lens: Mapping[str, Any] | None = None

    def __iter__(self) -> Iterator[np.ndarray]:
        """Each step's uint8 RGB frame (height, width, 3)."""
        frame = None
        for jpeg in self.jpegs:
            frame = self._decoded(jpeg) if jpeg or frame is None else frame
            yield frame

    def _decoded(self, jpeg: bytes) -> np.ndarray:
        bgr = decode_image(np.frombuffer(jpeg, np.uint8), "A full frame")
        if bgr is None or bgr.shape[:2] != (self.height, self.width):
            raise InputError("A full frame cannot be decoded. Look for damage with `pes info`.")
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


class FrameCompressor:
    """Compresses an episode's frames in the background, as they come.

    It keeps nothing of a camera whose frames hold no more than its prepared images, or change
    their size. Beyond `room_bytes` it gives up all frames, so that the episode itself still fits.
    """

    def __init__(self, cameras: Sequence[Camera], room_bytes: float = math.inf) -> None:
        self.overflowed = False
        self._room_bytes = room_bytes
        self._streams = {camera.name: _Stream(camera.size) for camera in cameras}
        self._pool = ThreadPoolExecutor(max(len(cameras), 1), "jpeg")

    @property
    def most_bytes(self) -> int:
        """A bound on what it will hold after one more step."""
        return sum(stream.most_bytes for stream in self._streams.values())

    def add(self, frames: Mapping[str, np.ndarray]) -> None:
        """Take a step's uint8 RGB frames, which nobody may change afterwards."""
        for name, stream in list(self._streams.items()):
            if stream.is_worth_keeping(frames[name]):
                stream.add(frames[name], self._pool)
            else:
                del self._streams[name]
        if self._streams and self.most_bytes > self._room_bytes:
            self.overflowed, self._streams = True, {}

    def finished(self) -> dict[str, FullFrames]:
        """The frames so far, by camera."""
        return {
            name: FullFrames(one.last.shape[1], one.last.shape[0], one.jpegs())
            for name, one in self._streams.items()
            if one.last is not None
        }


def room_for_frames(steps: int, cameras: Iterable[Camera]) -> int:
    """The bytes that an episode of so many steps has left for its full frames."""
    step_bytes = _STATE_BYTES + sum(3 * camera.size**2 for camera in cameras)
    return MAX_EPISODE_BYTES - _OTHER_BYTES - steps * step_bytes


class _Stream:
    def __init__(self, size: int) -> None:
        self.last: np.ndarray | None = None
        self._size = size
        self._done: list[bytes] = []
        self._done_bytes = 0
        self._waiting: deque[Future[bytes]] = deque()

    @property
    def most_bytes(self) -> int:
        # At this quality, even noise takes less than its raw pixels. The rest is for the header.
        frame_bytes = 0 if self.last is None else self.last.nbytes + 1024
        return self._done_bytes + (_MOST_WAITING + 1) * frame_bytes

    def is_worth_keeping(self, frame: np.ndarray) -> bool:
        if self.last is not None:
            return frame.shape == self.last.shape
        return max(frame.shape[:2]) > self._size

    def add(self, frame: np.ndarray, pool: ThreadPoolExecutor) -> None:
        self._waiting.append(pool.submit(_jpeg, None if frame is self.last else frame))
        self.last = frame
        # On a machine that cannot keep up, this waits, and raw frames never pile up.
        self._collect(_MOST_WAITING)

    def jpegs(self) -> tuple[bytes, ...]:
        self._collect(0)
        return tuple(self._done)

    def _collect(self, most_waiting: int) -> None:
        while len(self._waiting) > most_waiting:
            self._done.append(self._waiting.popleft().result())
            self._done_bytes += len(self._done[-1])


def _jpeg(frame: np.ndarray | None) -> bytes:
    if frame is None:
        return b""
    bgr = cv2.cvtColor(frame, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].tobytes()
