"""The sim bridge's cameras. Depth and larger frames are drawn only for a subscriber."""

import math
import time

import cv2
import numpy as np
from rclpy.publisher import Publisher
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String

from pes_ros import topics
from pes_ros.nodes.base import messages
from pes_ros.nodes.base.node import RigNode
from pes_ros.nodes.base.qos import LATEST, sensor_publisher_qos
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import SIM_FRAME_ROWS
from pes_sim.world import World

_MOST_SHARE, _SHARE_WHEN_LATE = 0.6, 0.1
_LONGEST_PAUSE_S = 0.25
_NEAREST_M = 0.01
_PLUMB_RGB = (0, 170, 110)
_RING_M = 0.015 * np.array([(math.cos(at), math.sin(at), 0) for at in np.arange(0, 6.2, 0.39)])


class SimCamera:
    """One camera of the rig, at its own size and at those of `Rig.detailed`."""

    def __init__(self, node: RigNode, world: World, camera: RigCamera) -> None:
        self._world, self._view = world, ""
        larger = {node.rig.detailed(camera, rows) for rows in SIM_FRAME_ROWS} - {camera}
        self._own, *self._larger = (_Stream(node, one) for one in (camera, *larger))

    def move_to(self, view: str) -> None:
        # The first drawing is slow, and must not make the first frame late.
        has_depth = self._world.frame_with_depth(view, self._own.size).depth_mm is not None
        self._view = view
        for stream in (self._own, *self._larger):
            matrix = self._world.intrinsics(view, stream.size)
            stream.info = messages.camera_info_message(matrix, *stream.size)
            stream.offer_depth(has_depth)

    def publish(self, stamp_s: float) -> None:
        for stream in (self._own, *(one for one in self._larger if one.is_wanted)):
            frame_id = stream.camera.ros_name
            stream.infos.publish(messages.stamped(stream.info, stamp_s, frame_id))
            if stream.depths and stream.depths.get_subscription_count():
                color, depth_mm = self._world.frame_with_depth(self._view, stream.size)
                assert depth_mm is not None
                stream.depths.publish(messages.depth_message(depth_mm, stamp_s, frame_id))
            else:
                color = self._world.picture(self._view, stream.size)
            stream.images.publish(messages.image_message(color, stamp_s, frame_id))


class ShownViews:
    """Draws the cameras for people, in turn, with at most a fixed share of the time."""

    def __init__(self, node: RigNode, world: World) -> None:
        self._world, self._names = world, [camera.name for camera in node.rig.cameras]
        self._views: dict[str, str] = {}
        self._turns = [
            (shown, node.create_publisher(Image, shown.image_topic, 1))
            for camera in node.rig.cameras
            if (shown := node.rig.shown(camera)) != camera
        ]
        self._news = node.create_publisher(String, topics.SIM_VIEWS, LATEST)
        self._paid_s = 0.0

    def move_to(self, views: list[str]) -> None:
        self._views, right_rad = dict(zip(self._names, views, strict=True)), {}
        for name, view in self._views.items():
            pose = self._world.camera_pose(view)
            x, y, _ = Rotation.from_quat(pose.quaternion).apply([1, 0, 0])
            right_rad[name] = round(math.atan2(y, x), 2)
        self._news.publish(messages.json_message(topics.SimViews(self._views, right_rad)))

    def publish(self, stamp_s: float, spare_s: float) -> None:
        """What fits in `spare_s`. A drawing that makes the next step late is far rarer."""
        began_s = time.monotonic()
        if began_s < self._paid_s:
            return
        for camera, publisher in [one for one in self._turns if one[1].get_subscription_count()]:
            before_s = time.monotonic()
            picture = self._picture(self._views[camera.name], (camera.height, camera.width))
            publisher.publish(messages.image_message(picture, stamp_s, camera.ros_name))
            self._turns.sort(key=lambda turn: turn[1] is publisher)
            now_s = time.monotonic()
            share = _MOST_SHARE if now_s - began_s < spare_s else _SHARE_WHEN_LATE
            self._paid_s = min(began_s + (now_s - began_s) / share, now_s + _LONGEST_PAUSE_S)
            if 2 * now_s - before_s > began_s + spare_s:
                return

    def _picture(self, view: str, size: tuple[int, int]) -> np.ndarray:
        """Nothing casts a shadow, so a plumb line shows what the fingers are above."""
        world = self._world
        picture, foot = world.picture(view, size), world.below_tool()
        points = np.vstack([world.pose().position, foot, foot + _RING_M])
        camera = world.camera_pose(view)
        seen = Rotation.from_quat(camera.quaternion).apply(points - camera.position, inverse=True)
        if (seen[:, 2] > _NEAREST_M).all():
            pixels = (seen / seen[:, 2:] @ world.intrinsics(view, size).T)[:, :2].astype(np.int32)
            cv2.polylines(picture, [pixels[:2], pixels[2:]], True, _PLUMB_RGB, 1, cv2.LINE_AA)
        return picture


class _Stream:
    def __init__(self, node: RigNode, camera: RigCamera) -> None:
        self.camera, self.size = camera, (camera.height, camera.width)
        self._node, self._qos = node, sensor_publisher_qos(node.lockstep)
        self.images = node.create_publisher(Image, camera.image_topic, self._qos)
        self.infos = node.create_publisher(CameraInfo, camera.info_topic, self._qos)
        self.depths: Publisher | None = None
        self.info = CameraInfo()

    @property
    def is_wanted(self) -> bool:
        return any(one and one.get_subscription_count() for one in (self.images, self.depths))

    def offer_depth(self, offered: bool) -> None:
        """A camera without depth has no such topic, so that nobody waits for it."""
        topic = self.camera.aligned_depth_topic
        if offered and topic and not self.depths:
            self.depths = self._node.create_publisher(Image, topic, self._qos)
        elif self.depths and not offered:
            self._node.destroy_publisher(self.depths)
            self.depths = None
