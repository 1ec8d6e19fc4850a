"""Plays real clips on a rig's topics, as its drivers would. It runs as a process.

The parameter `clip` names the one to play from its start. Its last frame then stays.
"""

import sys
import time

from geometry_msgs.msg import PoseStamped
from rclpy.qos import qos_profile_sensor_data
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image, JointState

from pes_models.robot.geometry import Pose
from pes_ros.nodes.base import messages
from pes_ros.nodes.base.node import RigNode
from pes_ros.nodes.base.running import run
from pes_ros.timer import PeriodicTimer
from tests.support.robot_clips import RATE_HZ, read_clip

_STATES_PER_FRAME = 10


class ClipPlayer(RigNode):
    def __init__(self):
        super().__init__("player")
        rig, sensor = self.rig, qos_profile_sensor_data
        self.setting("clip", "", "", live=True)
        self.clips = {name: read_clip(name) for name in self.setting("clips", "", "").split(",")}
        self.playing, self.tick = None, 0
        self.timer = PeriodicTimer(1 / RATE_HZ / _STATES_PER_FRAME)
        self.poses = self.create_publisher(PoseStamped, rig.arm.pose_topic, sensor)
        self.joints = self.create_publisher(JointState, rig.gripper.joint_states_topic, sensor)
        self.images = {
            camera.name: self.create_publisher(Image, camera.image_topic, 1)
            for camera in rig.cameras
        }

    def poll(self):
        if self.timer.due():
            wanted = self.get_parameter("clip").value
            if wanted != self.playing and self.tick % _STATES_PER_FRAME == 0:
                self.playing, self.tick = wanted, 0
            self.publish(*self.clips[self.playing], time.time())
            self.tick += 1
        return self.timer.remaining_s()

    def publish(self, states, frames, stamp_s):
        step = min(self.tick // _STATES_PER_FRAME, len(states) - 1)
        position, angles, width_m = states[step, :3], states[step, 3:6], states[step, 6]
        pose = Pose.from_array([*position, *Rotation.from_euler("xyz", angles).as_quat()])
        self.poses.publish(messages.pose_message(pose, stamp_s, self.rig.arm.base_frame))
        self.joints.publish(messages.joints_message({self.rig.gripper.joint: width_m}, stamp_s))
        if self.tick % _STATES_PER_FRAME == 0:
            for name, publisher in self.images.items():
                publisher.publish(messages.image_message(frames[name][step], stamp_s, name))


if __name__ == "__main__":
    sys.exit(run(ClipPlayer))
