"""Stand-in drivers, each run as a process: `python -m tests.support.stand_ins.robot arm|camera`.

They take their topics, frames and units from the rig, and publish best effort, as Franka does.
"""

import sys
import time

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, JointState

from pes_ros.nodes.base import messages
from pes_ros.nodes.base.node import RigNode
from pes_ros.nodes.base.running import run
from pes_ros.timer import PeriodicTimer
from tests.support.stand_ins.arm import StandInArm


class ArmDriver(RigNode):
    def __init__(self):
        super().__init__("arm")
        rig = self.rig
        self.arm = StandInArm(noise_m=self.setting("noise_m", 0.0, ""), noise_rad=0.0)
        self.arm.sag_m = self.setting("sag_m", 0.0, "")
        self.setting("blocked", False, "", live=True)
        self.setting("skew_s", 0.0, "", live=True)
        self.timer = PeriodicTimer(1 / self.setting("rate_hz", 100.0, ""))
        self.time_s = time.monotonic()
        sensor = qos_profile_sensor_data
        self.poses = self.create_publisher(PoseStamped, rig.arm.pose_topic, sensor)
        self.joints = self.create_publisher(JointState, rig.gripper.joint_states_topic, sensor)
        self.create_subscription(PoseStamped, rig.arm.target_topic, self.on_target, 1)
        self.serve_gripper()

    def serve_gripper(self):
        self.create_subscription(JointState, self.rig.gripper.command, self.on_gripper, 1)

    def on_target(self, message):
        if message.header.frame_id == self.rig.arm.base_frame:
            self.arm.command(self.rig.arm.frames.tool_from_command(messages.pose_of(message)), None)

    def on_gripper(self, message):
        gripper = self.rig.gripper
        for position in message.position:
            self.arm.command(None, gripper.width_m(position) < gripper.max_width_m / 2)

    def poll(self):
        if self.timer.due():
            now_s = time.monotonic()
            self.arm.blocked = self.get_parameter("blocked").value
            self.arm.advance(now_s - self.time_s)
            self.time_s = now_s
            stamp_s = time.time() + self.get_parameter("skew_s").value
            frames, gripper = self.rig.arm.frames, self.rig.gripper
            reported = frames.report_from_tool(self.arm.pose())
            self.poses.publish(messages.pose_message(reported, stamp_s, frames.pose_frame))
            joints = {gripper.joint: gripper.position(self.arm.gripper_width_m())}
            joints |= dict.fromkeys(reversed(self.rig.arm.joints), 0.5)
            self.joints.publish(messages.joints_message(joints, stamp_s))
        return self.timer.remaining_s()


class CameraDriver(RigNode):
    """A fixed random picture, with one pixel that counts the frames."""

    def __init__(self):
        super().__init__("camera")
        index = self.setting("index", 0, "")
        camera = self.rig.cameras[index]
        shape = (camera.height, camera.width, 3)
        self.frame = np.random.default_rng(index).integers(0, 256, shape, dtype=np.uint8)
        self.timer = PeriodicTimer(1 / camera.fps)
        self.images = self.create_publisher(Image, camera.image_topic, qos_profile_sensor_data)

    def poll(self):
        if self.timer.due():
            self.frame[0, 0] += 1
            self.images.publish(messages.image_message(self.frame, time.time(), "camera"))
        return self.timer.remaining_s()


if __name__ == "__main__":
    sys.exit(run({"arm": ArmDriver, "camera": CameraDriver}[sys.argv[1]]))
