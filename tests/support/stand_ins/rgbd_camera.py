"""A driver of another make, which plays a restoration's new snapshot as realsense-ros would."""

import sys
import time
from itertools import cycle

import cv2
import numpy as np
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image

from pes_calibration.restore.restoration_file import read_restoration
from pes_ros.nodes.base import messages
from pes_ros.nodes.base.node import RigNode
from pes_ros.nodes.base.running import run
from pes_ros.timer import PeriodicTimer


class RgbdCamera(RigNode):
    def __init__(self):
        super().__init__("rgbd_camera")
        camera = self.rig.cameras[self.setting("index", 0, "")]
        restoration = read_restoration(self.setting("restoration", "", ""))
        self.setting("shows", "new", "new, old, frozen, or no depth", live=True)
        old = restoration.old.cameras[camera.name]
        new = restoration.new.cameras[restoration.pairs[camera.name]]
        frames = _frames(new)
        self.shows = {
            "new": cycle(frames),
            "old": cycle(_frames(old)),
            "frozen": cycle(frames[:1]),
            "no depth": cycle(frame[:2] for frame in frames),
        }
        topics = (camera.image_topic, camera.info_topic, camera.aligned_depth_topic)
        self.outputs = [
            self.create_publisher(kind, topic, qos_profile_sensor_data)
            for kind, topic in zip((Image, CameraInfo, Image), topics, strict=True)
        ]
        self.timer = PeriodicTimer(1 / camera.fps)

    def poll(self):
        if self.timer.due():
            stamp_s, shown = time.time(), next(self.shows[self.get_parameter("shows").value])
            for output, message in zip(self.outputs, shown, strict=False):
                output.publish(messages.stamped(message, stamp_s))
        return self.timer.remaining_s()


def _frames(camera):
    """The messages of a few frames, whose colours differ by a sensor's noise."""
    rest = messages.lens_message(camera.lens), messages.depth_message(camera.depth_mm, 0, "")
    noises = np.random.default_rng(0).integers(0, 2, (7, *camera.color.shape), np.uint8)
    return [(messages.image_message(cv2.add(camera.color, one), 0, ""), *rest) for one in noises]


def rig_of_drivers(fps):
    """For `true_restoration`. It has no arm."""
    names = ("frontview", "agentview")
    return {
        "cameras": [{"name": one, "topic": f"{one}/color/image_raw", "fps": fps} for one in names],
        "network": {"discovery": "loopback"},
    }


if __name__ == "__main__":
    sys.exit(run(RgbdCamera))
