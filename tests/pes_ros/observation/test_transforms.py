"""Poses from tf, as live messages come."""

import numpy as np
import pytest

from pes_models.robot.geometry import Pose
from pes_ros.observation.poses import PoseReader
from pes_ros.observation.transforms import TransformTree
from pes_ros.rig.arm import Arm
from tests.support.graph.pose_messages import fill_pose, transforms

OFFSET = Pose().moved((0.1, 0.2, 0.3), (0.3, -0.2, 0.9))


def turned(time_s):
    return Pose().moved((time_s, 0, 0), (0, 2 * time_s, 0))


def assert_pose(found, expected):
    assert max(found.distance_m(expected), found.angle_rad(expected)) < 1e-7


def test_a_look_up_crosses_branches_and_interpolates_but_never_extrapolates():
    tree = TransformTree()
    tree.add(transforms(0, ("world", "base", OFFSET), ("arm", "tool", OFFSET)), static=True)
    for time_s in (1.0, 1.1, 1.05):
        tree.add(transforms(time_s, ("world", "arm", turned(time_s))))
    assert_pose(tree.lookup("base", "tool", 1.02), OFFSET.inverse() @ turned(1.02) @ OFFSET)
    assert_pose(tree.lookup("/tool", "world"), (turned(1.1) @ OFFSET).inverse())
    assert [tree.lookup("base", "tool", at_s) for at_s in (0.99, 1.11)] == [None, None]
    assert tree.lookup("base", "moon") is None


def test_a_loop_in_the_tree_ends():
    tree = TransformTree()
    tree.add(transforms(1, ("a", "b", OFFSET), ("b", "a", OFFSET)))
    assert tree.tips("base") == []


def two_links(reader, rail_s, arm_s):
    rail = transforms(rail_s, ("base_link", "rail", turned(rail_s)))
    arm = transforms(arm_s, ("rail", "tool0", turned(arm_s)))
    return reader.read(rail, 0) + reader.read(arm, 0)


def test_links_of_two_senders_give_each_instant_once_and_a_stalled_one_is_named():
    reader = PoseReader(Arm(tool_frame="tool0"))
    reports = [one for at_s in (1, 1.02, 1.04) for one in two_links(reader, at_s, at_s + 0.01)]
    np.testing.assert_allclose([one.stamp_s for one in reports], [1.01, 1.02, 1.03, 1.04])
    for pose, _, stamp_s in reports:
        assert_pose(pose, turned(stamp_s) @ turned(stamp_s))
    assert (reader.problem, two_links(reader, 1.04, 1.5)) == (None, [])
    assert "transform to 'rail' is stamped 0.46 s before" in reader.problem


def test_a_tool_that_was_inferred_never_becomes_another_frame():
    reader = PoseReader(Arm())
    assert reader.read(transforms(1, ("base_link", "flange", OFFSET)), 0)
    reader.tree.add(transforms(0, ("flange", "tool0", OFFSET)), static=True)
    assert not reader.read(transforms(2, ("base_link", "flange", OFFSET)), 0)
    assert "flange or tool0. Set arm.tool_frame" in reader.problem


@pytest.mark.parametrize(("tool", "counts"), [("right", [0, 1, 0, 1]), (None, [1, 0, 0, 0])])
def test_two_frames_on_one_topic_are_never_mixed(tool, counts):
    from geometry_msgs.msg import TransformStamped

    reader = PoseReader(Arm(tool_frame=tool))
    sent = [fill_pose(TransformStamped(), OFFSET, 1, child=one) for one in ["left", "right"] * 2]
    assert [len(reader.read(message, 0)) for message in sent] == counts
    assert (reader.problem is None) == bool(tool)
