"""A RealSense recording, played for ever as if it were a camera."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from pes_models.errors import InputError
from pes_models.files.lfs import require_fetched
from pes_ros.observation.rgbd import SAME_INSTANT_PERIODS
from pes_ros.realsense.depth import Aligner, Depth, apart_s, depth_stream, is_depth, open_streams
from pes_ros.realsense.sdk import (
    ColourStream,
    Frame,
    Streaming,
    colour_streams,
    device_info,
    load_sdk,
)
from pes_ros.rig.camera import RigCamera
from pes_ros.timer import PeriodicTimer

_NO_FRAMES = "gives no colour frames. Record it again"
_KEPT_BYTES = 32_000_000
_FIRST_FRAME_MS = 10_000
_WAIT_MS = 2
_LOOK_AHEAD = 4

# A frame's colour, and what aligns its depth when that is asked for.
_Recorded = tuple[np.ndarray, Callable[[], np.ndarray] | None]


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
        self._depth = depth_stream(self._device, self._stream) if camera.depth else None
        self.has_depth = self._depth is not None
        self._aligner = Aligner()
        self._last: tuple[Callable[[], np.ndarray] | None, float] = (None, 0.0)
        self.details = {"file": camera.file, "name": device_info(self._device, "name")}
        # Out of real time, the SDK waits for each frame to be taken, and drops none.
        self._device.set_real_time(False)
        self._frames = self._for_ever()
        self._next: _Recorded | None = next(self._frames)
        self._timer = PeriodicTimer(1 / camera.fps)
        self._timer.due_s = time.monotonic()

    def read(self, timeout_s: float) -> Frame | None:
        # The next frame is read while its time is awaited.
        if self._next is None:
            self._next = next(self._frames)
        time.sleep(min(self._timer.remaining_s(), timeout_s))
        if not self._timer.due():
            return None
        (rgb, aligned), self._next = self._next, None
        self._last = (aligned, time.time())
        return Frame(rgb, self._last[1])

    def read_depth(self) -> Depth | None:
        """That of the last frame, once."""
        (aligned, stamp_s), self._last = self._last, (None, 0.0)
        try:
            return Depth(aligned(), stamp_s) if aligned else None
        except RuntimeError as error:
            self.warning = f"cannot align its depth ({error}). Record it again"
            return None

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

    def _for_ever(self) -> Generator[_Recorded, None, None]:
        """Restarting the SDK's player takes most of a frame's time, so a short clip is kept."""
        kept, size_bytes = [], 0
        for recorded in self._once():
            if (size_bytes := size_bytes + recorded[0].nbytes) <= _KEPT_BYTES:
                kept.append(recorded)
            yield recorded
        if size_bytes > _KEPT_BYTES:
            kept.clear()
        while True:
            yield from kept or self._once()

    def _once(self) -> Iterator[_Recorded]:
        """A colour frame waits for the depth that was recorded after it, which may be its own."""
        colours: deque[Any] = deque()
        depths: deque[Any] = deque(maxlen=2 * _LOOK_AHEAD)
        found = False
        with closing(self._sdk_frames()) as frames:
            for frame in frames:
                # The SDK lends only a few frames at a time, unless they are kept.
                frame.keep()
                (depths if is_depth(frame) else colours).append(frame)
                while len(colours) > _LOOK_AHEAD * self.has_depth or (
                    len(colours) > 1
                    and depths
                    and depths[-1].get_timestamp() >= colours[0].get_timestamp()
                ):
                    found = True
                    yield self._with_depth(colours.popleft(), depths)
        if not (found or colours):
            raise self._refusal(_NO_FRAMES)
        # A recording of one picture has one depth, however the two were stamped.
        still = not found and len(colours) == len(depths) == 1
        yield from (self._with_depth(colour, depths, still) for colour in colours)

    def _with_depth(self, colour: Any, depths: Iterable[Any], still: bool = False) -> _Recorded:
        rgb = self._stream.rgb(colour).copy()
        depth = min(depths, key=partial(apart_s, colour), default=None)
        reach_s = SAME_INSTANT_PERIODS / self._stream.profile.fps()
        if not (depth and (still or apart_s(colour, depth) <= reach_s)):
            return rgb, None
        return rgb, cache(partial(self._aligner.depth_mm, colour, depth))

    def _sdk_frames(self) -> Generator[Any, None, None]:
        queue, streaming = self._sdk.frame_queue(2 + 2 * self.has_depth), Streaming()
        try:
            open_streams(streaming, self._stream, self._depth)
            streaming.start(queue)
            # The player starts in its own thread, and until then it too reads as stopped.
            arrived, frame = queue.try_wait_for_frame(_FIRST_FRAME_MS)
            if not arrived:
                raise self._refusal(_NO_FRAMES)
            ended = False
            while arrived or not ended:
                if arrived:
                    yield frame
                ended = self._device.current_status() == self._sdk.playback_status.stopped
                arrived, frame = queue.try_wait_for_frame(_WAIT_MS)
        finally:
            # The SDK's thread may be waiting to put a frame in the queue, and would never stop.
            while queue.poll_for_frame():
                pass
            streaming.stop()

    def _refusal(self, problem: str) -> InputError:
        return InputError(f"Camera '{self._camera.name}': {self._camera.file} {problem}.")
