"""What RViz gets: markers and the located cameras."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from pes_calibration.intrinsics import intrinsics_from
from pes_calibration.restore.location import Location
from pes_calibration.restore.restoration import Restoration
from pes_calibration.restore.restoration_file import RESTORATION, write_restoration
from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_models.files.output import Output
from pes_models.robot.geometry import Pose
from pes_ros import topics
from pes_ros.bringup.share import launch_folder
from pes_ros.nodes.base.messages import json_message, pose_of
from pes_ros.nodes.base.pose_source import listen_to_tf
from pes_ros.nodes.base.qos import LATEST
from pes_ros.nodes.base.static_tf import VIEWER_FRAME, transforms
from pes_ros.observation.located import in_base, located_cameras
from pes_ros.observation.transforms import TransformTree
from pes_ros.rig.loading import load_rig
from tests.support.graph.rigs import STAND_IN, write_rig

FRONT = Pose().moved((1.0, 0.0, 0.6), (0.3, -2.0, 0.1))
SIDE = Pose().moved((0.4, 0.8, 0.5), (1.9, 0.2, 0.0))
SIDE_NOW = SIDE.moved((0.2, -0.1, 0.05), (0.0, 0.1, 0.5))


def same(one, other):
    return one.distance_m(other) < 1e-6 and one.angle_rad(other) < 1e-6


def calibrated_rig(folder, **poses):
    cameras = [dict(camera) for camera in STAND_IN["cameras"]]
    for camera in cameras:
        if pose := poses.get(camera["name"]):
            values = pose.as_array().tolist()
            found = {"mount": "fixed", "parent_frame": "base_link"}
            found |= {"position_m": values[:3], "quaternion_xyzw": values[3:]}
            camera["hand_eye"] = f"{camera['name']}.yaml"
            (folder / camera["hand_eye"]).write_text(yaml.safe_dump(found))
    return write_rig(folder, cameras=cameras)


def matrix(pose):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = pose.rotation.as_matrix(), pose.position
    return result


def side_has_moved(**calibrations):
    fields = {"width": 64, "height": 48, "k": [60, 0, 32, 0, 60, 24, 0, 0, 1], "d": [0] * 5}
    lens = intrinsics_from(fields | {"distortion_model": "plumb_bob"}, "the test")
    frame = np.zeros((48, 64, 3), np.uint8), np.full((48, 64), 900, np.uint16)
    names = ("front", "side")
    cameras = {one: CameraSnapshot(*frame, lens, False, calibrations.get(one)) for one in names}
    others = {"front": matrix(SIDE.inverse() @ FRONT)}
    moved = Location("depth", matrix(SIDE.inverse() @ SIDE_NOW), old_from_others=others)
    locations = {"front": Location(None), "side": moved}
    return Restoration(Snapshot(cameras), Snapshot(cameras), {one: one for one in names}, locations)


@pytest.mark.parametrize("calibrations", [{"side": SIDE}, {"front": FRONT}, {}])
def test_a_relocated_camera_hangs_on_its_old_frame_and_that_on_the_base(tmp_path, calibrations):
    rig = load_rig(calibrated_rig(tmp_path, **calibrations))
    links = transforms(located_cameras(rig, side_has_moved(**calibrations)), "base_link", "/left")
    tree = TransformTree()
    tree.add(SimpleNamespace(transforms=links), static=True)

    assert same(tree.lookup("left/side_restored", "left/side_located"), SIDE.inverse() @ SIDE_NOW)
    found = tree.lookup("left/pes_base", "left/side_located")
    assert same(found, SIDE_NOW) if calibrations else found is None
    ours = {"left/pes_base", "left/front_located", "left/side_located", "left/side_restored"}
    assert {link.child_frame_id for link in links} <= ours


def test_a_knocked_camera_is_not_shown_where_it_was_calibrated(tmp_path):
    restoration = side_has_moved(side=SIDE)
    knocked = restoration.locations | {"side": Location("warp", homography=np.eye(3))}
    rig = load_rig(calibrated_rig(tmp_path, side=SIDE))
    assert list(in_base(located_cameras(rig))) == ["side_located"]
    assert list(located_cameras(rig, replace(restoration, locations=knocked))) == ["side_restored"]


def test_the_rviz_configuration_names_our_topic_and_frame():
    manager = yaml.safe_load((launch_folder() / "rviz/pes.rviz").read_text())
    manager = manager["Visualization Manager"]
    assert manager["Global Options"]["Fixed Frame"] == VIEWER_FRAME
    assert topics.MARKERS in [
        one["Topic"]["Value"] for one in manager["Displays"] if "Topic" in one
    ]


@pytest.mark.slow
def test_markers_follow_the_arm_only_for_a_viewer_and_the_gate_outlives_them(lab, tmp_path):
    rig, node = calibrated_rig(tmp_path, front=FRONT), lab.remote.node
    lab.driver("arm", "arm", rig=str(rig), sag_m=0.005)
    graph = lab.up("record", rig=str(rig), out=str(tmp_path / "d"), teleop=False, markers=True)
    lab.arm()

    def listened_to():
        heard = ("/gate/status", f"/{load_rig(rig).arm.pose_topic}")
        listeners = [node.get_subscriptions_info_by_topic(topic) for topic in heard]
        return [any(one.node_name == "markers" for one in each) for each in listeners]

    lab.until(lambda: node.count_publishers("/markers"))
    lab.let_gate_run(1.0)
    assert listened_to() == [False, False]

    shown = {}

    def show(message):
        shown.clear()
        shown.update({(one.ns, one.id): one for one in message.markers})

    def pose(name, number=0):
        return pose_of(shown[name, number])

    viewer = node.create_subscription(MarkerArray, topics.MARKERS, show, 1)
    lab.until(lambda: len(shown) == 5 and pose("tool").position[2] < 0.2951)
    assert listened_to() == [True, True]
    assert {one.header.frame_id for one in shown.values()} == {"base_link"}
    assert same(pose("target"), Pose.from_array(lab.gate.target))
    assert pose("tool").position == pytest.approx(pose("target").position - (0, 0, 0.005), abs=2e-4)
    assert same(pose("cameras"), FRONT)
    ends = np.array([(one.x, one.y, one.z) for one in shown["workspace", 0].points])
    assert [ends.min(0).tolist(), ends.max(0).tolist()] == [*STAND_IN["workspace"].values()]
    assert len(ends) == 24

    file = tmp_path / "restoration"
    write_restoration(side_has_moved(front=FRONT), Output(file, RESTORATION))
    verdict = topics.CameraVerdict("p", None, topics.RestorationInUse(str(file), ("side",), ()))
    node.create_publisher(String, topics.CAMERA_VERDICT, LATEST).publish(json_message(verdict))
    lab.until(lambda: ("cameras", 2) in shown)
    assert all(map(same, (pose("cameras", one) for one in range(3)), (FRONT, SIDE, SIDE_NOW)))

    node.destroy_subscription(viewer)
    lab.until(lambda: listened_to() == [False, False])
    graph.processes["markers"].kill()
    graph.processes["markers"].wait()
    lab.let_gate_run(0.5)
    assert (graph.exited(), lab.gate.mode) == (None, "holding")


@pytest.mark.slow
def test_a_calibrated_camera_is_on_tf(lab, tmp_path):
    pytest.importorskip("tf2_msgs")
    rig = calibrated_rig(tmp_path, front=FRONT)
    lab.up("record", rig=str(rig), out=str(tmp_path / "d"), teleop=False, markers=True)
    tree = listen_to_tf(lab.remote.node, load_rig(rig).arm)
    lab.until(lambda: tree.lookup("base_link", "front_located"))
    assert same(tree.lookup(VIEWER_FRAME, "front_located"), FRONT)
