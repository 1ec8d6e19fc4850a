"""Image topics as JPEG files, subscribed to and encoded only while a viewer asks for them."""

import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue
from typing import Any

import cv2
import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription
from sensor_msgs.msg import CompressedImage, Image

from pes_models.errors import InputError
from pes_ros.console_pipe import Message, packed
from pes_ros.nodes.base.messages import stamp_of
from pes_ros.nodes.base.qos import LATEST
from pes_ros.nodes.clients.console.watch import NEWEST
from pes_ros.observation.frames import decode_frame
from pes_ros.observation.preprocessor import ImagePreprocessor
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import Rig
from pes_ros.timer import PeriodicTimer

_UNWANTED_S = 3.0
_FRESH_S = 0.2
_PERIOD_S = 1 / 18
_WIDEST = 1280
_QUALITY = (cv2.IMWRITE_JPEG_QUALITY, 80)
_ENCODER_NICENESS = 10


@dataclass
class _Stream:
    """An image topic. The frames of a `camera` come with its crop."""

    topic: str
    camera: RigCamera | None = None
    qos: QoSProfile = field(default_factory=lambda: NEWEST)
    subscription: Subscription | None = None
    unsent: tuple[bytes, float] | None = None
    wanted: bool = False
    wanted_s: float = 0.0
    timer: PeriodicTimer = field(default_factory=lambda: PeriodicTimer(_PERIOD_S))
    lens: ImagePreprocessor | None = None

    @property
    def kind(self) -> Any:
        return CompressedImage if self.camera and self.camera.is_compressed else Image


def _streams(rig: Rig, scenario: str) -> dict[str, _Stream]:
    streams = {
        "guide": _Stream("replay/guide"),
        "before_and_after": _Stream("camera_monitor/before_and_after", qos=LATEST),
    }
    for camera in rig.cameras:
        shown = rig.shown(camera)
        restored = f"restored/{camera.ros_name}/image_raw"
        streams |= {
            f"camera/{camera.name}": _Stream(shown.image_topic, shown),
            f"preview/{camera.name}": _Stream(camera.preview_topic),
            f"overlay/{camera.name}": _Stream(f"cameras/{camera.ros_name}/overlay"),
            f"restored/{camera.name}": _Stream(
                restored if scenario == "restore" else camera.preview_topic
            ),
        }
    return streams


class Pictures:
    """Sends one frame of a stream for each `want`, from a thread of low priority."""

    def __init__(self, node: Node, rig: Rig, scenario: dict[str, Any], frames_fd: int) -> None:
        self._node, self._streams = node, _streams(rig, scenario["name"])
        self._queue: SimpleQueue[tuple[str, bytes] | None] = SimpleQueue()
        self._queued: set[str] = set()
        self._encoder = threading.Thread(target=self._encode_all, args=(frames_fd,))
        self._encoder.start()

    def want(self, order: Message) -> None:
        if (stream := self._streams.get(name := order["stream"])) is None:
            return
        stream.wanted, stream.wanted_s = True, time.monotonic()
        # Raw, so that only the frames that are shown get unpacked, and at the encoder's priority.
        stream.subscription = stream.subscription or self._node.create_subscription(
            stream.kind, stream.topic, partial(self._on_image, name), stream.qos, raw=True
        )
        self._offer(name)

    def poll(self) -> None:
        for name, stream in self._streams.items():
            if stream.subscription and time.monotonic() > stream.wanted_s + _UNWANTED_S:
                self._node.destroy_subscription(stream.subscription)
                stream.subscription, stream.unsent, stream.wanted = None, None, False
            elif stream.qos is LATEST:
                self._offer(name)

    def close(self) -> None:
        self._queue.put(None)
        self._encoder.join()

    def _on_image(self, name: str, message: bytes) -> None:
        self._streams[name].unsent = (message, time.monotonic())
        self._offer(name)

    def _offer(self, name: str) -> None:
        stream = self._streams[name]
        if not (stream.wanted and stream.unsent) or name in self._queued:
            return
        message, heard_s = stream.unsent
        if (stream.qos is LATEST or time.monotonic() < heard_s + _FRESH_S) and stream.timer.due():
            stream.wanted, stream.unsent = False, None
            self._queued.add(name)
            self._queue.put((name, message))

    def _encode_all(self, frames_fd: int) -> None:
        # On Linux, this applies to the calling thread alone.
        os.nice(_ENCODER_NICENESS)
        with suppress(BrokenPipeError), open(frames_fd, "wb") as frames:
            for name, message in iter(self._queue.get, None):
                try:
                    facts, jpeg = _encoded(self._streams[name], message)
                except (InputError, OSError) as error:
                    facts, jpeg = {"problem": str(error)}, b""
                self._queued.discard(name)
                frames.write(packed(facts | {"stream": name}, jpeg))
                frames.flush()


def _encoded(stream: _Stream, packet: bytes) -> tuple[Message, bytes]:
    """Sizes and the crop are in the camera's pixels, even if the JPEG is smaller."""
    message = deserialize_message(packet, stream.kind)
    rgb, crop = _whole_frame(stream, message), None
    height, width, _ = rgb.shape
    if camera := stream.camera:
        crop = camera.crop or camera.input.region(height, width)
    if width > _WIDEST:
        size = (_WIDEST, max(height * _WIDEST // width, 1))
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _QUALITY)
    facts = {"width": width, "height": height, "crop": crop, "stamp_s": stamp_of(message)}
    return facts | {"still": stream.qos is LATEST}, jpeg.tobytes()


def _whole_frame(stream: _Stream, message: Any) -> np.ndarray:
    """A camera that imitates another's lens is cropped after that."""
    if not (stream.camera and stream.camera.look_like):
        return decode_frame(message)
    stream.lens = stream.lens or ImagePreprocessor(stream.camera)
    return stream.lens(message)[0]
