"""Loads the RealSense SDK, and reads its colour streams and frames."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from pes_calibration.intrinsics import Intrinsics
from pes_models.errors import InputError
from pes_models.extras import install_command

# By the SDK's names, best first. A camera offers all of them, and a recording only its own.
_CONVERSIONS = {
    "rgb8": None,
    "bgr8": cv2.COLOR_BGR2RGB,
    "rgba8": cv2.COLOR_RGBA2RGB,
    "bgra8": cv2.COLOR_BGRA2RGB,
    "yuyv": cv2.COLOR_YUV2RGB_YUY2,
    "uyvy": cv2.COLOR_YUV2RGB_UYVY,
}


def load_sdk() -> Any:
    """The module pyrealsense2."""
    try:
        import pyrealsense2
    except ImportError as error:
        if "libusb" in str(error):
            remedy = "Run `sudo apt install libusb-1.0-0`"
        else:
            command = install_command("realsense")
            remedy = f"Run `{command}`, or give the camera another driver's topic"
        raise InputError(f"The RealSense SDK cannot be loaded ({error}). {remedy}.") from None
    return pyrealsense2


@dataclass(frozen=True, eq=False)
class Frame:
    """A colour frame. `rgb` is uint8 (height, width, 3), and `stamp_s` is on the system's clock."""

    rgb: np.ndarray
    stamp_s: float


@dataclass(frozen=True, eq=False)
class ColourStream:
    """One mode of the sensor that gives a device's colour images."""

    sensor: Any
    profile: Any

    @property
    def size(self) -> tuple[int, int]:
        video = self.profile.as_video_stream_profile()
        return video.width(), video.height()

    @property
    def lens(self) -> Intrinsics | None:
        """The factory calibration, which some modes lack."""
        try:
            lens = self.profile.as_video_stream_profile().get_intrinsics()
        except RuntimeError:
            return None
        matrix = np.array([[lens.fx, 0, lens.ppx], [0, lens.fy, lens.ppy], [0, 0, 1]])
        return Intrinsics(*self.size, matrix, np.array(lens.coeffs))

    def rgb(self, frame: Any) -> np.ndarray:
        width, height = self.size
        pixels = np.asanyarray(frame.get_data()).view(np.uint8).reshape(height, width, -1)
        conversion = _CONVERSIONS[self.profile.format().name]
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


class Streaming:
    """The sensors that were opened here, each once, for all of its streams."""

    def __init__(self) -> None:
        self._sensors: list[Any] = []

    def open(self, sensor: Any, *profiles: Any) -> None:
        sensor.open(list(profiles))
        self._sensors.append(sensor)

    def start(self, queue: Any) -> None:
        for sensor in self._sensors:
            # Without the keyword, the queue is taken for a Python callback, and blocks on the GIL.
            sensor.start(queue=queue)

    def stop(self) -> None:
        while self._sensors:
            sensor = self._sensors.pop()
            for step in (sensor.stop, sensor.close):
                try:
                    step()
                except RuntimeError:
                    continue  # It was unplugged, or never started.


def colour_streams(device: Any) -> list[ColourStream]:
    """A device's colour modes, from any sensor: a D405's colour comes from its depth sensor."""
    streams = [
        ColourStream(sensor, profile)
        for sensor in device.query_sensors()
        for profile in sensor.get_stream_profiles()
        if profile.stream_type().name == "color" and profile.format().name in _CONVERSIONS
    ]
    return sorted(streams, key=lambda one: list(_CONVERSIONS).index(one.profile.format().name))


def device_info(device: Any, name: str) -> str:
    """One of the SDK's `camera_info` values, or nothing if the device does not tell it."""
    key = getattr(load_sdk().camera_info, name)
    return device.get_info(key) if device.supports(key) else ""
