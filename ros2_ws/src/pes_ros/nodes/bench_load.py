"""The load for the loop benchmark: an arm that is always at its target, and cameras of noise."""

import time
from itertools import cycle

import cv2
import numpy as np
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image, JointState

from pes_models.errors import InputError
from pes_ros.nodes.base import messages
from pes_ros.nodes.base.node import RigNode
from pes_ros.nodes.base.qos import sensor_publisher_qos, sensor_qos
from pes_ros.rig.camera import RigCamera
from pes_ros.timer import PeriodicTimer

_GRAIN_PX = 8
"""As a JPEG of 640x480, such noise takes 60 kB. Clips of real robots take up to 40."""
_PICTURES = 7
"""They take turns, since a policy does not encode the same image twice."""


class NoiseCamera:
    """A camera of noise that exposes on a fixed grid, and skips a frame whose time has passed."""

    def __init__(self, node: RigNode, camera: RigCamera, phase_s: float) -> None:
        self._period_s, self._phase_s = 1 / camera.fps, phase_s
        self._due_s = 0.0
        shape = (_PICTURES, camera.height // _GRAIN_PX, camera.width // _GRAIN_PX, 3)
        grains = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
        self._pictures = cycle([cv2.resize(one, (camera.width, camera.height)) for one in grains])
        qos = sensor_publisher_qos(False)
        self._info = messages.camera_info_message(np.eye(3), camera.height, camera.width)
        self._images = node.create_publisher(Image, camera.image_topic, qos)
        self._infos = node.create_publisher(CameraInfo, camera.info_topic, qos)

    def poll(self) -> float:
        if (now_s := time.monotonic()) >= self._due_s:
            self._due_s = now_s + self._period_s - (now_s - self._phase_s) % self._period_s
            stamp_s = time.time()
            self._images.publish(messages.image_message(next(self._pictures), stamp_s, "camera"))
            self._infos.publish(messages.stamped(self._info, stamp_s, "camera"))
        return max(self._due_s - time.monotonic(), 0.0)


class BenchLoadNode(RigNode):
    """Publishes the robot state and the images for the loop benchmark."""

    def __init__(self) -> None:
        super().__init__("bench_load")
        rig, out, into = self.rig, sensor_publisher_qos(False), sensor_qos(False)
        if rig.network.discovery != "loopback" or rig.home is None:
            raise InputError("This node fakes a robot's state, so it runs only in the benchmark.")
        self._timer = PeriodicTimer(1 / self.setting("state_hz", 500.0, "The robot state's rate."))
        self._pose = messages.pose_message(rig.home.pose, 0.0, rig.arm.base_frame)
        self._joints = messages.joints_message({rig.gripper.joint: rig.gripper.open_position}, 0.0)
        self._pose_publisher = self.create_publisher(PoseStamped, rig.arm.pose_topic, out)
        self._joint_publisher = self.create_publisher(
            JointState, rig.gripper.joint_states_topic, out
        )
        self.create_subscription(PoseStamped, rig.arm.target_topic, self._on_target, into)
        self.create_subscription(JointState, rig.gripper.command, lambda _: None, into)
        # Two free-running cameras are a quarter of a frame apart on average.
        self._cameras = [
            NoiseCamera(self, camera, index / (2 * len(rig.cameras) * camera.fps))
            for index, camera in enumerate(rig.cameras)
            if not (camera.file or camera.topic)
        ]

    def poll(self) -> float:
        if self._timer.due():
            stamp = messages.time_message(time.time())
            self._pose.header.stamp = self._joints.header.stamp = stamp
            self._pose_publisher.publish(self._pose)
            self._joint_publisher.publish(self._joints)
        return min([*(camera.poll() for camera in self._cameras), self._timer.remaining_s()])

    def _on_target(self, message: PoseStamped) -> None:
        self._pose = message


NODE = BenchLoadNode
