"""The RealSense node: one camera of the rig, or a recording of one."""

from typing import Any

from rclpy.publisher import Publisher
from sensor_msgs.msg import CameraInfo, Image

from pes_calibration.intrinsics import Intrinsics, read_intrinsics
from pes_models.errors import require_choice
from pes_ros.nodes.base import messages
from pes_ros.nodes.base.node import ERROR, OK, WARN, RigNode
from pes_ros.nodes.base.qos import sensor_publisher_qos
from pes_ros.realsense.sdk import Frame
from pes_ros.realsense.source import open_source

_WAIT_S = 0.05


class RealSenseNode(RigNode):
    """Publishes one camera's images and intrinsics."""

    def __init__(self) -> None:
        super().__init__("realsense")
        cameras = {camera.name: camera for camera in self.rig.cameras}
        name = self.setting("camera", "", "The camera's name in the rig.")
        self._camera = camera = cameras[require_choice("camera", name, cameras)]
        self._calibrated = (
            read_intrinsics(camera.intrinsics, camera.image_topic) if camera.intrinsics else None
        )
        if self._calibrated:
            self._calibrated.require_size(camera.width, camera.height)
        self._frames = 0
        self._info: tuple[Intrinsics, CameraInfo] | None = None
        qos = sensor_publisher_qos(self.lockstep)
        self._images = self.create_publisher(Image, camera.image_topic, qos)
        self._infos = self.create_publisher(CameraInfo, camera.info_topic, qos)
        self._depths: Publisher | None = None
        self._source = open_source(camera)

    def poll(self) -> float:
        """Publish the next frame. It waits on the camera, so that a frame leaves as it arrives."""
        camera, source = self._camera, self._source
        if frame := source.read(_WAIT_S):
            self._publish(frame)
        self._publish_depth()
        if problem := source.fault or source.warning:
            self.report(WARN if source.is_open else ERROR, f"Camera '{camera.name}' {problem}")
        else:
            mode = f"{camera.width}x{camera.height} at {camera.fps} Hz"
            self.report(OK, f"Camera '{camera.name}' is streaming {mode}")
        return 0.0

    def close(self) -> None:
        self._source.close()

    def measurements(self) -> dict[str, Any]:
        return {**self._source.details, "frames": self._frames}

    def _publish_depth(self) -> None:
        """Only a camera that has depth offers the topic. It is aligned only for a subscriber."""
        camera, topic = self._camera, self._camera.aligned_depth_topic
        if self._depths is None and topic and self._source.has_depth:
            self._depths = self.create_publisher(Image, topic, sensor_publisher_qos(self.lockstep))
        wanted = self._depths and self._depths.get_subscription_count()
        if self._depths and wanted and (depth := self._source.read_depth()):
            self._depths.publish(
                messages.depth_message(depth.depth_mm, depth.stamp_s, camera.ros_name)
            )

    def _publish(self, frame: Frame) -> None:
        optical_frame = self._camera.ros_name
        self._images.publish(messages.image_message(frame.rgb, frame.stamp_s, optical_frame))
        self._frames += 1
        if lens := self._calibrated or self._source.lens:
            if self._info is None or self._info[0] is not lens:
                self._info = (lens, messages.lens_message(lens))
            self._infos.publish(messages.stamped(self._info[1], frame.stamp_s, optical_frame))


NODE = RealSenseNode
