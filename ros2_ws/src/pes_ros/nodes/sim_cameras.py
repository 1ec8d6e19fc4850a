"""The sim bridge's cameras. Depth and larger frames are drawn only for a subscriber."""

from rclpy.publisher import Publisher
from sensor_msgs.msg import CameraInfo, Image

from pes_ros.nodes.base import messages
from pes_ros.nodes.base.node import RigNode
from pes_ros.nodes.base.qos import sensor_publisher_qos
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import SIM_FRAME_ROWS
from pes_sim.world import World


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
