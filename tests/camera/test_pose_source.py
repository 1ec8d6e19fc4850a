"""Poses of every type reach a node, over DDS."""

import time

import numpy as np
import pytest

from pes_models.geometry import Pose
from pes_ros.rig.arm import Arm
from tests.camera.pose_messages import fill_pose
from tests.ros.conftest import lab  # noqa: F401

TOOL = Pose().moved((0.4, -0.1, 0.3), (0.3, 2.0, -0.5))


def _source(lab, **arm):  # noqa: F811
    from pes_ros.nodes.pose_source import PoseSource
    from pes_ros.nodes.qos import sensor_qos

    reports = []
    return PoseSource(lab.remote.node, Arm(**arm), reports.append, sensor_qos(False)), reports


def test_a_pose_of_any_type_is_received(lab):  # noqa: F811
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


def test_a_topic_of_another_type_is_named(lab):  # noqa: F811
    from sensor_msgs.msg import JointState

    source, _ = _source(lab, pose_topic="/joints")
    lab.remote.node.create_publisher(JointState, "/joints", 1)
    lab.until(lambda: source.problem, 20)
    assert "/joints" in source.problem
    assert "JointState is no pose" in source.problem
