"""A RealSense camera on USB, which may be absent, stall or be unplugged at any time."""

import math
import time
from collections import deque
from collections.abc import Callable
from operator import itemgetter
from typing import Any

from pes_calibration.intrinsics import Intrinsics
from pes_models.errors import InputError
from pes_ros.observation.rgbd import SAME_INSTANT_PERIODS
from pes_ros.realsense.controls import fix_controls
from pes_ros.realsense.depth import Aligner, Depth, depth_stream, is_depth, open_streams
from pes_ros.realsense.sdk import (
    ColourStream,
    Frame,
    Streaming,
    colour_streams,
    device_info,
    load_sdk,
)
from pes_ros.rig.camera import RigCamera

_NO_FRAME_YET = "has sent no frame yet. If this lasts, plug it in again"
_NO_DEPTH = "did not start with depth, and streams without. Give it a USB 3 port of its own"
_QUEUED_FRAMES = 4
_RETRY_S = 0.5
_FIRST_FRAME_S = 5.0
_STALL_S = 1.0
# Global time takes a moment to settle after a start, and has been known to run away.
_SETTLING_FRAMES = 60
_PLAUSIBLE_DELAY_S = (-0.05, 0.5)


class LiveCamera:
    """A RealSense camera on USB.

    It uses the sensor directly, as the SDK's pipeline blocks for 15 s on a missing camera.

    Attributes:
        fault: Why no frames come. It keeps trying.
        warning: What is wrong although frames come.
        details: What the device says of itself.
        has_depth: Whether it streams depth too. Colour never waits for that, or fails with it.
    """

    def __init__(self, camera: RigCamera, list_devices: Callable[[], Any] | None = None) -> None:
        self.fault: str | None = _NO_FRAME_YET
        self.warning: str | None = None
        self.details: dict[str, Any] = {"serial": camera.serial, "connections": 0}
        self.lens: Intrinsics | None = None
        self._sdk = load_sdk()
        self._camera = camera
        self._list_devices = list_devices or self._sdk.context().query_devices
        self._stream: ColourStream | None = None
        self._queue: Any = None
        self.has_depth = self._depth_failed = False
        self._streaming, self._aligner = Streaming(), Aligner()
        self._colours: deque[tuple[Any, float]] = deque(maxlen=3)
        self._depths: deque[tuple[Any, float]] = deque(maxlen=3)
        self._retry_at_s = self._stalls_at_s = -math.inf
        self._stamped_on_arrival = 0

    @property
    def is_open(self) -> bool:
        return self._stream is not None

    def read(self, timeout_s: float) -> Frame | None:
        """The next frame, if it comes in time. Raises InputError if the rig can never work."""
        if self._stream is None and time.monotonic() >= self._retry_at_s:
            self._connect()
        if self._stream is None:
            time.sleep(timeout_s)
            return None
        if frame := self._newest_colour(timeout_s):
            self.fault, self._stalls_at_s = None, time.monotonic() + _STALL_S
            self._colours.append((frame, stamp_s := self._stamp_s(frame)))
            return Frame(self._stream.rgb(frame), stamp_s)
        if time.monotonic() > self._stalls_at_s:
            # A port that cannot carry both streams gives no frame at all.
            self._depth_failed = self.has_depth and self.fault == _NO_FRAME_YET
            self._give_up("has stalled or was unplugged. Check its cable; it will be reopened")
        return None

    def read_depth(self) -> Depth | None:
        """That of the newest colour frame whose depth has come, once. Aligning takes time."""
        for index, (colour, stamp_s) in reversed(list(enumerate(self._colours))):
            gaps = ((abs(depth_s - stamp_s), depth) for depth, depth_s in self._depths)
            gap_s, depth = min(gaps, key=itemgetter(0), default=(math.inf, None))
            if gap_s <= SAME_INSTANT_PERIODS / self._camera.fps:
                self._colours = deque(list(self._colours)[index + 1 :], self._colours.maxlen)
                try:
                    return Depth(self._aligner.depth_mm(colour, depth), stamp_s)
                except RuntimeError as error:
                    self.warning = f"cannot align its depth ({error}). Plug it in again"
                    return None
        return None

    def close(self) -> None:
        self._colours.clear()
        self._depths.clear()
        self._streaming.stop()
        self._stream = self._queue = None

    def _newest_colour(self, timeout_s: float) -> Any:
        """A frame of either kind ends the wait. After a hold-up, only the newest is of use."""
        colour, (arrived, frame) = None, self._queue.try_wait_for_frame(round(timeout_s * 1000))
        while arrived:
            if is_depth(frame):
                self._depths.append((frame, self._captured_s(frame) or self._arrival_s(frame)))
            else:
                colour = frame
            arrived = bool(frame := self._queue.poll_for_frame())
        return colour

    def _give_up(self, fault: str) -> None:
        self.close()
        self.fault, self._retry_at_s = fault, time.monotonic() + _RETRY_S

    def _connect(self) -> None:
        self.has_depth = False
        try:
            device = find_device(self._list_devices(), self._camera)
            stream = self._mode(device)
            # Depth would take from the colour what little USB 2 carries.
            with_depth = self._camera.depth and not (self._depth_failed or usb_warning(device))
            depth = depth_stream(device, stream) if with_depth else None
            self.has_depth = depth is not None
            # Opening fails if another program streams, whose settings must then be left alone.
            open_streams(self._streaming, stream, depth)
            self._stream = stream
            unfixed = fix_controls(self._stream.sensor, self._camera)
            if depth and depth.sensor.supports(self._sdk.option.global_time_enabled):
                depth.sensor.set_option(self._sdk.option.global_time_enabled, 1)
            self._queue = self._sdk.frame_queue(_QUEUED_FRAMES)
            self._streaming.start(self._queue)
            self.lens, self.warning = self._stream.lens, usb_warning(device)
            if self._depth_failed:
                self.warning = self.warning or _NO_DEPTH
            told = ("name", "firmware_version", "usb_type_descriptor")
            self.details |= {name: device_info(device, name) for name in told}
        except InputError:
            self.close()
            raise
        except Unavailable as error:
            self._depth_failed = False
            self._give_up(str(error))
        except RuntimeError as error:
            self._depth_failed = self.has_depth
            self._give_up(
                f"cannot be started ({error}). Close other programs that use it, and check "
                "the udev rules"
            )
            if self._depth_failed:
                self._connect()  # Without depth, in case that is what fails.
        else:
            if unfixed:
                self.warning = self.warning or f"has no control for {', '.join(unfixed)}"
            self.fault = _NO_FRAME_YET
            self.details["connections"] += 1
            self._stalls_at_s = time.monotonic() + _FIRST_FRAME_S
            self._stamped_on_arrival = 0

    def _mode(self, device: Any) -> ColourStream:
        camera, streams = self._camera, colour_streams(device)
        modes = [(*stream.size, stream.profile.fps()) for stream in streams]
        if (wanted := (camera.width, camera.height, camera.fps)) in modes:
            return streams[modes.index(wanted)]
        lack = "has no colour mode {}x{} at {} Hz".format(*wanted)
        if slow := usb_warning(device):
            raise Unavailable(f"{lack}, and {slow}")
        offered = ", ".join("{}x{}@{}".format(*mode) for mode in sorted(set(modes))) or "none"
        raise InputError(
            f"Camera '{camera.name}' {lack}. Set width, height and fps to one of: {offered}."
        )

    def _arrival_s(self, frame: Any) -> float:
        arrival = self._sdk.frame_metadata_value.time_of_arrival
        told = frame.supports_frame_metadata(arrival)
        return frame.get_frame_metadata(arrival) / 1000 if told else time.time()

    def _captured_s(self, frame: Any) -> float | None:
        """The capture time on the system's clock, if the SDK gives a plausible one."""
        captured_s, (least_s, most_s) = frame.get_timestamp() / 1000, _PLAUSIBLE_DELAY_S
        is_global = frame.get_frame_timestamp_domain() == self._sdk.timestamp_domain.global_time
        plausible = is_global and least_s <= self._arrival_s(frame) - captured_s <= most_s
        return captured_s if plausible else None

    def _stamp_s(self, frame: Any) -> float:
        """The capture time, or else the time of arrival."""
        if captured_s := self._captured_s(frame):
            self.details["stamps"], self._stamped_on_arrival = "capture", 0
            return captured_s
        self.details["stamps"] = "arrival"
        self._stamped_on_arrival += 1
        if self._stamped_on_arrival > _SETTLING_FRAMES and not self.warning:
            self.warning = (
                "gives no usable capture times, so its frames are stamped on arrival. Measure "
                "the delay with `pes calibrate latency`, and set its latency_s"
            )
        return self._arrival_s(frame)


class Unavailable(Exception):
    """The camera cannot be used as it is plugged in now. The message follows its name."""


def find_device(devices: Any, camera: RigCamera) -> Any:
    """The connected RealSense that the rig names."""
    others = []
    for index in range(len(devices)):
        try:
            device = devices[index]
            serial = device_info(device, "serial_number")
        except RuntimeError as error:
            # One device that cannot be opened must not hide the others.
            others.append(f"one that cannot be opened ({error})")
            continue
        if serial == camera.serial:
            return device
        others.append(f"{serial} ({device_info(device, 'name')})")
    raise Unavailable(
        f"is not connected: no RealSense has the serial {camera.serial}. Found: "
        f"{', '.join(others) or 'none'}. Check the cable, the serial and the udev rules"
    )


def usb_warning(device: Any) -> str | None:
    """A warning about a slow USB connection, if it is one."""
    version = device_info(device, "usb_type_descriptor")
    if not version.startswith(("1", "2")):
        return None
    return f"is on USB {version}, where it can lose frames. Use a USB 3 port and cable, and no hub"
