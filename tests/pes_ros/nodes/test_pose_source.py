"""Poses of every type reach a node, over DDS."""

import time

import numpy as np
import pytest

from pes_models.robot.geometry import Pose
from pes_ros.bringup.scenarios import NodeSpec
from pes_ros.bringup.supervisor import Graph
from pes_ros.rig.arm import Arm
from pes_ros.rig.loading import load_rig
from tests.support.graph.pose_messages import fill_pose, transforms
from tests.support.graph.rigs import write_rig

TOOL = Pose().moved((0.4, -0.1, 0.3), (0.3, 2.0, -0.5))


def _source(lab, **arm):
    from pes_ros.nodes.base.pose_source import PoseSource
    from pes_ros.nodes.base.qos import sensor_qos

    reports = []
    return PoseSource(lab.remote.node, Arm(**arm), reports.append, sensor_qos(False)), reports


def test_a_pose_of_any_type_is_received(lab):
    from geometry_msgs import msg
    from nav_msgs.msg import Odometry

    kinds = [msg.PoseStamped, msg.PoseWithCovarianceStamped, msg.TransformStamped, Odometry]
    for kind in [*kinds, msg.Pose, msg.Transform]:
        topic = f"state/{kind.__name__}"
        _, reports = _source(lab, pose_topic=topic)
        publisher = lab.remote.node.create_publisher(kind, topic, 1)
        message = fill_pose(kind(), TOOL, time.time())
        lab.until(lambda: publisher.publish(message) or reports, 20)  # noqa: B023
        assert np.allclose(reports[0].pose.as_array(), TOOL.as_array())
        assert reports[0].stamp_s == pytest.approx(time.time(), abs=20)


def test_a_topic_of_another_type_is_named(lab):
    from sensor_msgs.msg import JointState

    source, _ = _source(lab, pose_topic="/joints")
    lab.remote.node.create_publisher(JointState, "/joints", 1)
    lab.until(lambda: source.problem, 20)
    assert "/joints" in source.problem
    assert "JointState is no pose" in source.problem


def test_the_gate_and_doctor_follow_an_arm_that_publishes_only_tf(lab, tmp_path):
    tf = pytest.importorskip("tf2_msgs.msg").TFMessage
    from pes_ros.doctor.robot import check_robot
    from pes_ros.nodes.base.pose_source import listen_to_tf
    from pes_ros.nodes.base.qos import LATEST
    from pes_ros.nodes.clients.survey import take_survey

    node, hand = lab.remote.node, Pose().moved((0, 0, 0.1), (0, 0, 0.7))
    tool = Pose.from_array([0.4, 0, 0.3, 1, 0, 0, 0])
    fixed = transforms(0, ("flange", "tool0", hand))
    node.create_publisher(tf, "/tf_static", LATEST).publish(tf(**vars(fixed)))
    moving, link = (
        node.create_publisher(tf, "/tf", 10),
        ("base_link", "flange", tool @ hand.inverse()),
    )
    node.create_timer(0.02, lambda: moving.publish(tf(**vars(transforms(time.time(), link)))))

    rig_file = write_rig(tmp_path, arm={"pose_topic": "/tf"})
    rig = load_rig(rig_file)
    lab.enter_context(Graph([NodeSpec("gate", "gate", {"rig": str(rig_file)})]))
    tree = listen_to_tf(node, rig.arm)
    lab.until(lambda: lab.gate.state_stamp_s and tree.lookup("base_link", "tool0"))
    assert tree.lookup("base_link", "tool0").distance_m(tool) < 1e-9
    survey = take_survey(lab.remote, rig, 0.3)
    survey.lockstep = True  # The timing of a test's own timer is no driver's.
    assert "(0.400, 0.000, 0.300)" in check_robot(rig, survey)[0].message.replace("-0.", "0.")
