"""A RealSense's depth, aligned to its colour and in millimetres, as realsense-ros publishes it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pes_ros.realsense.sdk import ColourStream, Streaming, load_sdk

_WAIT_MS = 1000


@dataclass(frozen=True, eq=False)
class Depth:
    """`depth_mm` is uint16 (height, width). `stamp_s` is that of its colour frame."""

    depth_mm: np.ndarray
    stamp_s: float


@dataclass(frozen=True, eq=False)
class DepthStream:
    """One mode of the sensor that measures depth. On a D405 that sensor gives the colour too."""

    sensor: Any
    profile: Any


def depth_stream(device: Any, colour: ColourStream) -> DepthStream | None:
    """The mode that is most like the colour's: in its rate first, and then in its size."""

    def unlikeness(stream: DepthStream) -> tuple[int, int]:
        video, (width, height) = stream.profile.as_video_stream_profile(), colour.size
        sides = abs(video.width() - width) + abs(video.height() - height)
        return abs(stream.profile.fps() - colour.profile.fps()), sides

    streams = (
        DepthStream(sensor, profile)
        for sensor in device.query_sensors()
        for profile in sensor.get_stream_profiles()
        if (profile.stream_type().name, profile.format().name) == ("depth", "z16")
    )
    return min(streams, key=unlikeness, default=None)


def open_streams(streaming: Streaming, colour: ColourStream, depth: DepthStream | None) -> None:
    if depth and any(
        profile.stream_type().name == "depth" for profile in colour.sensor.get_stream_profiles()
    ):
        streaming.open(colour.sensor, colour.profile, depth.profile)
        return
    streaming.open(colour.sensor, colour.profile)
    if depth:
        streaming.open(depth.sensor, depth.profile)


def is_depth(frame: Any) -> bool:
    return frame.get_profile().stream_type().name == "depth"


def apart_s(one: Any, other: Any) -> float:
    return abs(one.get_timestamp() - other.get_timestamp()) / 1000


class Aligner:
    """The SDK's `align`, for frames that were paired here: its syncer would hold the colour up."""

    def __init__(self) -> None:
        sdk = load_sdk()
        self._align, self._sets = sdk.align(sdk.stream.color), sdk.frame_queue(1)
        colours = self._colours = list[Any]()

        def join(depth: Any, source: Any) -> None:
            source.frame_ready(source.allocate_composite_frame([depth, colours.pop()]))

        self._joiner = sdk.processing_block(join)
        self._joiner.start(self._sets.enqueue)

    def depth_mm(self, colour: Any, depth: Any) -> np.ndarray:
        """Raises RuntimeError if the SDK cannot align them."""
        self._colours[:] = [colour]
        self._joiner.invoke(depth)
        both = self._sets.wait_for_frame(_WAIT_MS).as_frameset()
        aligned = self._align.process(both).get_depth_frame()
        if not aligned or aligned.get_width() != colour.as_video_frame().get_width():
            raise RuntimeError("the SDK did not align it")
        unit_mm = 1000 * depth.as_depth_frame().get_units()
        millimetres = np.rint(np.asanyarray(aligned.get_data()) * np.float32(unit_mm))
        return np.where(millimetres < 0xFFFF, millimetres, 0).astype(np.uint16)
