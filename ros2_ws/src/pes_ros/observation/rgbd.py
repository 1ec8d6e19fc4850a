"""One camera's colour and depth, paired by their stamps."""

import math
from typing import Any, NamedTuple

import numpy as np

from pes_models.dataset.mount import difference
from pes_models.errors import InputError
from pes_models.robot.frame import Frame
from pes_ros.observation.depth import decode_depth_mm
from pes_ros.observation.frames import decode_frame
from pes_ros.observation.lenses import CameraLens
from pes_ros.observation.stream import Stream
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import Rig

_LEAST_FRAMES_KEPT = 16
# Half a period, and a little for jitter: the neighbour of a lost frame is no partner.
SAME_INSTANT_PERIODS = 0.55
_SAME_STAMP_S = 1e-4
_CHANGED_LEVELS, _CHANGED_SHARE = 25, 0.005


class Pair(NamedTuple):
    """The messages of one instant. `stamp_s` is the colour's."""

    stamp_s: float
    color: Any
    depth: Any = None


def image_stream(camera: RigCamera, rig: Rig, depth: bool = False) -> Stream[Any]:
    """A quick camera's frames are kept until a slow one's catch up, or would be too late."""
    name = f"camera '{camera.name}' ({camera.image_topic})"
    if depth:
        name = f"the depth of camera '{camera.name}' ({camera.aligned_depth_topic})"
    length = max(_LEAST_FRAMES_KEPT, math.ceil(camera.fps * rig.timeouts.action_age_s))
    return Stream(name, rig, length, rig.timeouts.camera_s, camera.latency_s)


class RgbdStream:
    """`depth` is None if it is not wanted, or the camera has no depth topic."""

    def __init__(self, camera: RigCamera, rig: Rig, with_depth: bool = True) -> None:
        self.camera, self.lens = camera, CameraLens(camera)
        self.shares_color = False
        self.color = image_stream(camera, rig)
        has_depth = with_depth and camera.aligned_depth_topic
        self.depth = image_stream(camera, rig, depth=True) if has_depth else None
        self._simulated = rig.simulated
        self._first_with_depth: tuple[float, Frame] | None = None

    def share_color(self, stream: Stream[Any]) -> None:
        """Use a stream that something else fills, if it is of the same topic."""
        if stream.name == self.color.name:
            self.color, self.shares_color = stream, True

    @property
    def streams(self) -> list[Stream[Any]]:
        return [self.color, self.depth] if self.depth else [self.color]

    def pairs(self) -> list[Pair]:
        """Oldest first. A colour frame whose depth has not arrived is in none."""
        if self.depth is None:
            return [Pair(*entry) for entry in self.color.entries]
        reach_s = 0.0 if self._simulated else SAME_INSTANT_PERIODS * self.color.period_s
        pairs = []
        for depth_s, depth in self.depth.entries if self.color.count else ():
            color_s, color = self.color.nearest(depth_s)
            if abs(color_s - depth_s) <= reach_s + _SAME_STAMP_S:
                pairs.append(Pair(color_s, color, depth))
        return pairs

    def nearest(self, stamp_s: float, within_s: float) -> Pair | None:
        pair = min(self.pairs(), key=lambda one: abs(one.stamp_s - stamp_s), default=None)
        return pair if pair and abs(pair.stamp_s - stamp_s) <= within_s else None

    def decode(self, pair: Pair) -> Frame:
        stream = self.color
        try:
            color = decode_frame(pair.color)
            if self.depth is None or pair.depth is None:
                return Frame(color)
            stream, depth_mm = self.depth, decode_depth_mm(pair.depth)
            require_aligned(depth_mm.shape, color.shape)
        except InputError as error:
            raise InputError(f"{stream.name}: {error}") from None
        return Frame(color, depth_mm)

    def depth_is_frozen(self, stamp_s: float, frame: Frame) -> bool:
        """Whether this depth has repeated exactly, under fresh stamps, while the colour changed."""
        if self.depth is None or frame.depth_mm is None:
            return False
        since_s, first = self._first_with_depth or (stamp_s, None)
        if first is None or not np.array_equal(np.asarray(first.depth_mm), frame.depth_mm):
            self._first_with_depth = stamp_s, frame
            return False
        lasting = abs(stamp_s - since_s) > self.depth.timeout_s
        return lasting and has_changed(first.color, frame.color)


def has_changed(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether two RGB pictures differ by more than noise."""
    return bool((difference(before, after) > _CHANGED_LEVELS).mean() > _CHANGED_SHARE)


def require_aligned(depth_shape: tuple[int, ...], color_shape: tuple[int, ...]) -> None:
    if depth_shape != color_shape[:2]:
        raise InputError(
            f"It is {depth_shape[1]}x{depth_shape[0]}, and the colour "
            f"{color_shape[1]}x{color_shape[0]}. Use depth that is aligned to colour."
        )
