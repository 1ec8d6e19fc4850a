"""Subscriptions to cameras' colour, depth and lens that last only as long as they are needed."""

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from pes_calibration.restore.snapshot import CameraSnapshot
from pes_models.errors import InputError
from pes_ros.control.commands import Instant
from pes_ros.nodes.base.messages import stamp_of
from pes_ros.nodes.base.node import RigNode
from pes_ros.nodes.base.qos import sensor_qos
from pes_ros.observation.depth import decode_depth_mm
from pes_ros.observation.live_snapshot import stream_snapshot
from pes_ros.observation.rgbd import RgbdStream
from pes_ros.observation.stream import Stream
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import Rig

Clock = Callable[[float], Instant]
# How long depth is waited for if nobody publishes it, and how long anything else is.
_DISCOVERY_S, _PATIENCE_S = 1.0, 10.0


class RgbdFeed:
    """Fills the streams until it is closed. Our drivers make depth only for a subscriber."""

    def __init__(
        self, node: Node, streams: Iterable[RgbdStream], now: Clock, lockstep: bool = False
    ) -> None:
        self._node, self._now = node, now
        self._subscriptions = []
        for stream in streams:
            camera = stream.camera
            qos = sensor_qos(lockstep, camera.reliable)
            wanted: list[tuple[type, str, Callable[[Any], None]]] = [
                (CameraInfo, camera.info_topic, stream.lens.add_info)
            ]
            if not stream.shares_color:
                kind = CompressedImage if camera.is_compressed else Image
                wanted.append((kind, camera.image_topic, partial(self._add, stream.color)))
            if stream.depth and (topic := camera.aligned_depth_topic):
                wanted.append((depth_type(topic), topic, partial(self._add, stream.depth)))
            self._subscriptions += [node.create_subscription(*one, qos) for one in wanted]

    def close(self) -> None:
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop())

    def _add(self, stream: Stream[Any], message: Any) -> None:
        stamp_s = stamp_of(message)
        stream.add(stamp_s, message, self._now(stamp_s))


class DepthFeed:
    """Listens to the depth of just those cameras that it was last asked for.

    `colors` are the cameras' colour streams, which something else fills.
    """

    def __init__(self, node: RigNode, colors: dict[str, Stream[Any]]) -> None:
        self._node, self._colors = node, colors
        self._streams: dict[str, RgbdStream] = {}
        self._feed = RgbdFeed(node, (), node.now)

    def depths_mm(self, cameras: Collection[str], stamp_s: float) -> dict[str, np.ndarray]:
        """Depth that is late or unusable is left out: whoever redraws from it reports that."""
        if self._streams.keys() != set(cameras):
            self._listen(cameras)
        depths = {}
        for name, stream in self._streams.items():
            pair = stream.nearest(stamp_s, self._node.rig.timeouts.camera_s)
            if pair and pair.depth is not None:
                with suppress(InputError):
                    depths[name] = decode_depth_mm(pair.depth)
        return depths

    def _listen(self, cameras: Collection[str]) -> None:
        node, rig = self._node, self._node.rig
        self._feed.close()
        self._streams = {
            camera.name: RgbdStream(rig.detailed(camera, rows=1), rig)
            for camera in rig.cameras
            if camera.name in cameras
        }
        for name, stream in self._streams.items():
            stream.share_color(self._colors[name])
        self._feed = RgbdFeed(node, self._streams.values(), node.now, node.lockstep)


class SnapshotFeed:
    """Listens until each camera has given `frames` frames, with depth if it has any."""

    def __init__(
        self,
        node: Node,
        rig: Rig,
        now: Clock,
        frames: int = 1,
        cameras: Sequence[RigCamera] | None = None,
    ) -> None:
        self.problems: dict[str, str] = {}
        self._node, self._rig = node, rig
        # A simulator's time may stand still, and its large frames are slow to draw.
        self._frames = 1 if rig.simulated else frames
        self._streams = [
            RgbdStream(rig.detailed(camera), rig)
            for camera in (rig.cameras if cameras is None else cameras)
        ]
        self._feed = RgbdFeed(node, self._streams, now, lockstep=rig.simulated)
        self._began_s = time.monotonic()
        self._first_frame_s: dict[str, float] = {}

    @property
    def is_done(self) -> bool:
        waiting = [stream for stream in self._streams if not self._is_ready(stream)]
        return not waiting or time.monotonic() > self._began_s + _PATIENCE_S

    def cameras(self) -> dict[str, CameraSnapshot]:
        """A camera that has given nothing usable is left to `problems`."""
        cameras = {}
        for stream in self._streams:
            try:
                cameras[stream.camera.name] = stream_snapshot(stream, self._rig, self._frames)
            except InputError as error:
                self.problems[stream.camera.name] = str(error)
        return cameras

    def close(self) -> None:
        self._feed.close()

    def _is_ready(self, stream: RgbdStream) -> bool:
        if not stream.color.count:
            return False
        now_s, topic = time.monotonic(), stream.camera.aligned_depth_topic
        discovered = (
            now_s > self._first_frame_s.setdefault(stream.camera.name, now_s) + _DISCOVERY_S
        )
        if not (stream.lens.is_heard or (discovered and not self._has(stream.camera.info_topic))):
            return False
        return len(stream.pairs()) >= self._frames or bool(
            topic and discovered and not self._has(topic)
        )

    def _has(self, topic: str) -> bool:
        return self._node.count_publishers(self._node.resolve_topic_name(topic)) > 0


def depth_type(topic: str) -> type:
    return CompressedImage if topic.endswith("/compressedDepth") else Image
