"""A RealSense recording, played for ever as if it were a camera."""

import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pes_models.errors import InputError
from pes_models.files.lfs import require_fetched
from pes_ros.realsense.sdk import ColourStream, Frame, colour_streams, device_info, load_sdk
from pes_ros.rig.camera import RigCamera
from pes_ros.timer import PeriodicTimer

_KEPT_BYTES = 32_000_000
_FIRST_FRAME_MS = 10_000
_WAIT_MS = 2


class Playback:
    """Gives the colour frames in order and in a loop, at the rig's `fps`, stamped with now."""

    is_open = True
    fault: str | None = None
    warning: str | None = None

    def __init__(self, camera: RigCamera) -> None:
        self._sdk = load_sdk()
        self._camera = camera
        self._context = self._sdk.context()
        self._device, self._stream = self._open()
        self.lens = self._stream.lens
        self.details = {"file": camera.file, "name": device_info(self._device, "name")}
        # Out of real time, the SDK waits for each frame to be taken, and drops none.
        self._device.set_real_time(False)
        self._frames = self._for_ever()
        self._next: np.ndarray | None = next(self._frames)
        self._timer = PeriodicTimer(1 / camera.fps)
        self._timer.due_s = time.monotonic()

    def read(self, timeout_s: float) -> Frame | None:
        # The next frame is read while its time is awaited.
        if self._next is None:
            self._next = next(self._frames)
        time.sleep(min(self._timer.remaining_s(), timeout_s))
        if not self._timer.due():
            return None
        rgb, self._next = self._next, None
        return Frame(rgb, time.time())

    def close(self) -> None:
        self._frames.close()

    def _open(self) -> tuple[Any, ColourStream]:
        camera = self._camera
        if not Path(str(camera.file)).is_file():
            raise self._refusal("does not exist. Correct the camera's `file` in the rig")
        require_fetched(Path(str(camera.file)))
        try:
            device = self._context.load_device(camera.file)
        except RuntimeError as error:
            raise self._refusal(
                f"cannot be played ({error}). Record a .bag or .db3 with realsense-viewer"
            ) from None
        streams = colour_streams(device)
        if not streams:
            raise self._refusal("has no colour stream. Record one with the RGB camera on")
        if streams[0].size != (camera.width, camera.height):
            raise self._refusal(
                "is {}x{}. Set the camera's width and height to that".format(*streams[0].size)
            )
        return device, streams[0]

    def _for_ever(self) -> Generator[np.ndarray, None, None]:
        """Restarting the SDK's player takes most of a frame's time, so a short clip is kept."""
        kept, size_bytes = [], 0
        for rgb in self._once():
            if (size_bytes := size_bytes + rgb.nbytes) <= _KEPT_BYTES:
                kept.append(rgb)
            yield rgb
        if size_bytes > _KEPT_BYTES:
            kept.clear()
        while True:
            yield from kept or self._once()

    def _once(self) -> Iterator[np.ndarray]:
        queue = self._sdk.frame_queue(2)
        self._stream.open()
        try:
            self._stream.start(queue)
            # The player starts in its own thread, and until then it too reads as stopped.
            arrived, frame = queue.try_wait_for_frame(_FIRST_FRAME_MS)
            if not arrived:
                raise self._refusal("gives no colour frames. Record it again")
            ended = False
            while arrived or not ended:
                if arrived:
                    yield self._stream.rgb(frame).copy()
                ended = self._device.current_status() == self._sdk.playback_status.stopped
                arrived, frame = queue.try_wait_for_frame(_WAIT_MS)
        finally:
            # The SDK's thread may be waiting to put a frame in the queue, and would never stop.
            while queue.poll_for_frame():
                pass
            self._stream.stop()

    def _refusal(self, problem: str) -> InputError:
        return InputError(f"Camera '{self._camera.name}': {self._camera.file} {problem}.")
