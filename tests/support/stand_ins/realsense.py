"""A camera made of the real SDK's software device, with the modes and controls of a D400."""

import time

import numpy as np
import pytest

from tests.support.paths import RECORDINGS

rs = pytest.importorskip("pyrealsense2", exc_type=ImportError)

D435_BAG = RECORDINGS / "realsense_d435.bag"
D435_MEAN_RGB = (122.1, 114.7, 101.6)
needs_bag = pytest.mark.skipif(not D435_BAG.is_file(), reason="the D435 recording is absent")
SERIAL = "012345670123"
WIDTH, HEIGHT = 64, 48
# Each is (min, max, default, step).
_SWITCHES = {
    "enable_auto_exposure": (0, 1, 1, 1),
    "enable_auto_white_balance": (0, 1, 1, 1),
    "global_time_enabled": (0, 1, 0, 1),
    "white_balance": (2800, 6500, 4600, 10),
}
CONTROLS = {
    "D435": _SWITCHES | {"exposure": (1, 10000, 156, 1), "gain": (0, 128, 64, 1)},
    "D405": _SWITCHES | {"exposure": (1, 165000, 33000, 1), "gain": (16, 248, 16, 1)},
}


class StandInRealSense:
    def __init__(self, serial=SERIAL, model="D435", usb="3.2", pixel_format="rgb8", depth=False):
        self.device = rs.software_device()
        self.device.register_info(rs.camera_info.name, model)
        self.device.register_info(rs.camera_info.serial_number, serial)
        self.device.register_info(rs.camera_info.usb_type_descriptor, usb)
        self.sensor = self.device.add_sensor("RGB Camera" if model == "D435" else "Stereo Module")
        for name, values in CONTROLS[model].items():
            span = rs.option_range()
            span.min, span.max, span.default, span.step = values
            self.sensor.add_option(getattr(rs.option, name), span)
        lens = rs.intrinsics()
        lens.width, lens.height, lens.model = WIDTH, HEIGHT, rs.distortion.brown_conrady
        lens.fx, lens.fy, lens.ppx, lens.ppy = 60, 61, 32, 24
        stream = rs.video_stream()
        stream.type, stream.fmt = rs.stream.color, getattr(rs.format, pixel_format)
        stream.width, stream.height, stream.fps, stream.intrinsics = WIDTH, HEIGHT, 30, lens
        stream.bpp = self._channels = 2 if pixel_format == "yuyv" else 3
        self.profile = self.sensor.add_video_stream(stream)
        self._number = 0
        self._unit_m = 0.0001 if model == "D405" else 0.001
        if depth:
            self._add_depth(model, lens)

    def _add_depth(self, model, lens):
        """A D435's is a sensor of its own, 5 cm to the right of the colour's."""
        own = model == "D435"
        self.depth_sensor = self.device.add_sensor("Stereo Module") if own else self.sensor
        self.depth_sensor.add_read_only_option(rs.option.depth_units, self._unit_m)
        stream = rs.video_stream()
        stream.type, stream.fmt, stream.bpp, stream.uid = rs.stream.depth, rs.format.z16, 2, 1
        stream.width, stream.height, stream.fps, stream.intrinsics = WIDTH, HEIGHT, 30, lens
        self.depth_profile = self.depth_sensor.add_video_stream(stream)
        offset = rs.extrinsics()
        offset.rotation, offset.translation = np.eye(3).ravel().tolist(), [0.05 * own, 0, 0]
        self.depth_profile.register_extrinsics_to(self.profile, offset)

    def measure(self, depth_m, stamp_s):
        frame = rs.software_video_frame()
        frame.bpp, frame.stride, frame.depth_units = 2, 2 * WIDTH, self._unit_m
        frame.pixels = np.rint(np.full((HEIGHT, WIDTH), depth_m) / self._unit_m).astype(np.uint16)
        frame.timestamp, frame.domain = 1000 * stamp_s, rs.timestamp_domain.global_time
        frame.frame_number = self._number
        frame.profile = self.depth_profile.as_video_stream_profile()
        self.depth_sensor.on_video_frame(frame)

    def plug_into(self, usb):
        usb.append(self.device)
        return self

    def option(self, name):
        return self.sensor.get_option(getattr(rs.option, name))

    def capture(self, colour, stamp_s=None, domain="global_time"):
        self._number += 1
        frame = rs.software_video_frame()
        frame.bpp, frame.stride = self._channels, self._channels * WIDTH
        frame.pixels = np.full((HEIGHT, WIDTH, self._channels), colour, np.uint8)
        frame.timestamp = 1000 * (time.time() if stamp_s is None else stamp_s)
        frame.domain = getattr(rs.timestamp_domain, domain)
        frame.frame_number = self._number
        frame.profile = self.profile.as_video_stream_profile()
        self.sensor.on_video_frame(frame)

    def record(self, path, colours):
        recorder = rs.recorder(str(path), self.device)
        self.sensor.open(self.profile)
        self.sensor.start(queue=rs.frame_queue(len(colours)))
        for colour in colours:
            self.capture(colour)
        self.sensor.stop()
        self.sensor.close()
        recorder.pause()
        return path
