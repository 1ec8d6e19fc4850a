"""The live commands over DDS, against drivers whose clock runs faster than real time."""

import itertools
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image, JointState

from pes_models.robot.geometry import Pose
from pes_ros.nodes.base import messages
from pes_ros.rig.loading import load_rig
from pes_ros.topics import GATE_PREVIEW
from tests.support.calibration import studio
from tests.support.calibration.scenes import session
from tests.support.calibration.studio import LENS
from tests.support.calibration.truth import assert_accurate, tools
from tests.support.graph.rigs import write_rig

pytestmark = pytest.mark.slow

LATENCY_S = 0.085


class Drivers:
    def __init__(self, node, rig):
        camera, self.frames = rig.cameras[0], rig.arm.frames
        self.images = node.create_publisher(Image, camera.image_topic, 10)
        self.infos = node.create_publisher(CameraInfo, camera.info_topic, 1)
        self.poses = node.create_publisher(PoseStamped, rig.arm.pose_topic, 100)
        self.joints = node.create_publisher(JointState, rig.gripper.joint_states_topic, 10)
        self.commands = node.create_publisher(PoseStamped, GATE_PREVIEW, 100)

    def report(self, tool, at_s):
        reported = self.frames.report_from_tool(tool)
        self.poses.publish(messages.pose_message(reported, at_s, "base_link"))

    def guided(self):
        """Rests in one pose after another."""
        stamps_s = itertools.count(100, 0.1)
        for frame, tool in itertools.cycle(zip(studio.shoot()[1], tools("wrist"), strict=True)):
            self.infos.publish(messages.camera_info_message(LENS.matrix, 480, 640, LENS.distortion))
            for at_s in itertools.islice(stamps_s, 12):
                self.report(tool, at_s)
                self.images.publish(messages.image_message(frame, at_s + LATENCY_S, "camera"))
                yield 0.012

    def teleoperated(self):
        arm, exposures_s, films = session()
        ticks = np.searchsorted(arm.stamps_s, exposures_s)
        for start_s in itertools.count(100, 13):
            for index, frame in enumerate(films["fixed"][:-1]):
                for tick in range(*ticks[index : index + 2]):
                    at_s, sent = start_s + arm.stamps_s[tick], Pose.from_array(arm.commands[tick])
                    self.report(Pose.from_array(arm.measured[tick]), at_s)
                    self.commands.publish(messages.pose_message(sent, at_s, "base_link"))
                joint = "gripper_width" if index % 2 else "elbow"
                self.joints.publish(messages.joints_message({joint: 0.08}, at_s))
                stamp_s = start_s + exposures_s[index] + LATENCY_S
                self.images.publish(messages.image_message(frame, stamp_s, "camera"))
                yield 0.004


@contextmanager
def playing(pauses_s):
    over = threading.Event()

    def play():
        while not over.is_set():
            time.sleep(next(pauses_s))

    thread = threading.Thread(target=play)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def test_live_calibration_finds_the_truth_by_listening(lab, pes, tmp_path):
    rig = write_rig(
        tmp_path,
        cameras=[{"name": "wrist", "topic": "wrist/image_raw", "reliable": True}],
        arm={"measured_to_tool": {"position_m": [0, 0.02, 0.1]}},
    )
    drivers, saved = Drivers(lab.remote.node, load_rig(rig)), tmp_path / "views"
    lens, out = tmp_path / "lens.yaml", tmp_path / "pose.yaml"
    hand_eye = ("calibrate", "hand-eye", "--mount=wrist", "--out", out, "--force")
    with playing(drivers.guided()):
        intrinsics = ("calibrate", "intrinsics", "--topic=wrist/image_raw", "--views=14")
        assert pes.json(*intrinsics, "--out", lens)["focal_px"][0] == pytest.approx(LENS.fx, 0.01)
        assert_accurate(pes.json(*hand_eye, "--rig", rig, "--views=14", "--save", saved), "wrist")
    assert_accurate(pes.json(*hand_eye, saved, "--intrinsics", lens), "wrist")

    with playing(drivers.teleoperated()):
        report = pes.json("calibrate", "latency", "--rig", rig, "--seconds=14")
    assert report["cameras"]["wrist"]["latency_s"] == pytest.approx(LATENCY_S, abs=0.01)
    assert report["command"]["delay_s"] == pytest.approx(session()[0].delay_s, abs=0.01)
