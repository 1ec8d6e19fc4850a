"""A RealSense recording, played for ever as if it were a camera."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from pes_models.errors import InputError
from pes_ros.realsense.sdk import ColourStream, Frame, colour_streams, device_info, load_sdk
from pes_ros.rig.camera import RigCamera

_SILENCE_S = 10.0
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
        self._start()
        self._next: np.ndarray | None = self._read_ahead()
        self._due_s = time.monotonic()

    def read(self, timeout_s: float) -> Frame | None:
        if self._next is None:
            self._next = self._read_ahead()
        wait_s = self._due_s - time.monotonic()
        time.sleep(min(max(wait_s, 0.0), timeout_s))
        if wait_s > timeout_s:
            return None
        period_s = 1 / self._camera.fps
        self._due_s = (self._due_s if wait_s > -period_s else time.monotonic()) + period_s
        rgb, self._next = self._next, None
        return Frame(rgb, time.time())

    def close(self) -> None:
        # The SDK's thread may be waiting to put a frame in the queue, and would never stop.
        while self._queue.poll_for_frame():
            pass
        self._stream.stop()

    def _open(self) -> tuple[Any, ColourStream]:
        camera = self._camera
        if not Path(str(camera.file)).is_file():
            raise self._refusal("does not exist. Correct the camera's `file` in the rig")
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

    def _start(self) -> None:
        self._queue = self._sdk.frame_queue(2)
        self._stream.open()
        self._stream.start(self._queue)

    def _read_ahead(self) -> np.ndarray:
        deadline_s = time.monotonic() + _SILENCE_S
        while time.monotonic() < deadline_s:
            ended = self._device.current_status() == self._sdk.playback_status.stopped
            arrived, frame = self._queue.try_wait_for_frame(_WAIT_MS)
            if arrived:
                return self._stream.rgb(frame).copy()
            if ended:
                self.close()
                self._start()
        self.close()
        raise self._refusal("gives no colour frames. Record it again")

    def _refusal(self, problem: str) -> InputError:
        return InputError(f"Camera '{self._camera.name}': {self._camera.file} {problem}.")
