"""Bags as real drivers fill them give the clean episode, or a message that names the cause."""

from dataclasses import replace

import numpy as np
import pytest
from geometry_msgs import msg as geometry
from nav_msgs.msg import Odometry

from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros.nodes.base.messages import joints_message, pose_message, pose_of, stamp_of
from tests.support.bag_recordings import (
    FRONT,
    GRIPPER,
    JOINTS,
    POSE,
    SIDE,
    START_S,
    TARGET,
    Sent,
    assert_same,
    changed,
    demonstration,
    in_order,
    on,
    read,
    tool_at,
    write_rig,
)
from tests.support.graph.pose_messages import fill_pose, transforms
from tests.support.stamp_faults import FAULTS, LIKE_A_DELAY, SECOND

TOPICS = (FRONT, SIDE, POSE, JOINTS, TARGET, GRIPPER)


def restamped(topic, fault, sent=None):
    sent = sent or demonstration()
    times_ns = np.array([round(START_S) * SECOND + step * SECOND // 20 for step in range(20)])
    for message, stamp_ns in zip(on(topic, sent), fault(times_ns).tolist(), strict=True):
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, SECOND)
    return sent


def named(text):
    return [topic for topic in TOPICS if topic in text]


def assert_alike(found, expected):
    assert not hasattr(found, "problem"), str(found)
    for name in ("pose", "target", "action", "gripper_width_m"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-4)
    np.testing.assert_equal(found.images, expected.images)


@pytest.mark.parametrize("topic", [SIDE, POSE, JOINTS, TARGET])
@pytest.mark.parametrize("fault", ["microseconds", "rounded seconds", "swapped", "tenths", "ahead"])
def test_wrong_stamps_change_nothing_and_only_their_topic_is_named(load, plain, topic, fault):
    episode, notes = load(restamped(topic, FAULTS[fault]))
    assert_alike(episode, plain)
    assert named(notes) == [topic]


@pytest.mark.parametrize("topic", [SIDE, POSE])
def test_a_constant_offset_is_refused_until_the_rig_says_what_it_is(tmp_path, load, plain, topic):
    sent = restamped(topic, LIKE_A_DELAY["behind"])
    damaged, _ = load(sent)
    assert named(str(damaged)) == [topic]
    assert "stamped 0.60 s before it arrives" in damaged.problem
    assert_alike(load(sent, write_rig(tmp_path, timeouts={"clock_skew_s": 0.5}))[0], plain)


def test_a_converter_that_copied_wrong_stamps_into_the_arrivals_hides_nothing(load):
    for fault in ("microseconds", "rounded seconds"):
        sent = restamped(SIDE, FAULTS[fault])
        if fault == "rounded seconds":
            sent += restamped(SIDE, lambda ns: ns + SECOND, demonstration(start_s=START_S + 1))
        damaged, _ = load([replace(one, arrival_s=stamp_of(one.message)) for one in sent])
        assert (named(str(damaged)), "stamps" in damaged.problem) == ([SIDE], True)


@pytest.mark.parametrize("step_s", [-0.42, 60])
def test_a_clock_that_was_set_for_the_recorder_too_blames_no_topic(load, sent, step_s):
    damaged, _ = load(sent + demonstration(start_s=START_S + 1 + step_s))
    assert (damaged.field, "clock was set" in damaged.problem) == (None, True)


def test_a_slow_gripper_is_not_blamed_on_the_pose(tmp_path, load):
    sent = demonstration(4)
    kept = [one for one in sent if one.topic != JOINTS or round(one.arrival_s * 20) % 4 == 0]
    damaged, _ = load(kept, write_rig(tmp_path, timeouts={"gripper_s": 0.01}))
    assert named(str(damaged)) == [JOINTS]


def test_another_drivers_clock_on_the_joints_topic_does_no_harm(load, sent, plain):
    other = [Sent(JOINTS, one.arrival_s, joints_message({"pan": 0}, 7.0)) for one in sent]
    episode, notes = load(in_order(sent + other))
    assert_same(episode, plain)
    assert not notes


@pytest.mark.parametrize(
    "kind",
    [geometry.PoseWithCovarianceStamped, geometry.TransformStamped, Odometry, geometry.Pose],
)
@pytest.mark.parametrize("frame", ["", "/base_link"])
def test_every_type_of_pose_gives_the_same_episode(load, sent, plain, kind, frame):
    for topic in (POSE, TARGET):
        sent = changed(
            sent, topic, lambda one: fill_pose(kind(), pose_of(one), stamp_of(one), frame)
        )
    assert_same(load(sent)[0], plain)


MOUNT = Pose().moved((0.1, 0, 0.2), (0, 0, 1))
TOOL = Pose().moved((0, 0, 0.15), (0.5, 0, 0))


def with_tf(sent, fixed=(), rail_stamp=lambda stamp_s: stamp_s):
    """The arm rides on a rail, whose driver sends at other instants and another rate."""

    def rail(time_s):
        return Pose().moved((0, 0.2 * time_s, 0), (0, 0, 0.3 * time_s))

    def send(topic, time_s, stamp_s, *links):
        sent.append(Sent(topic, START_S + time_s, transforms(stamp_s, *links)))

    sent = [one for one in sent if one.topic != POSE]
    links = [("/base_link", "mount", MOUNT), ("flange", "tool0", TOOL), *fixed]
    send("/tf_static", 0.3, 0.0, *links, ("flange", "wrist_camera", MOUNT))
    for time_s in np.arange(-0.01, 1, 0.03):
        send("/tf", time_s, rail_stamp(START_S + time_s), ("mount", "carriage", rail(time_s)))
    for time_s in np.arange(20) / 20:
        flange = (MOUNT @ rail(time_s)).inverse() @ tool_at(time_s) @ TOOL.inverse()
        send("/tf", time_s, START_S + time_s, ("carriage", "flange", flange))
    return in_order(sent)


def test_the_pose_is_interpolated_along_tfs_chain(tmp_path, load, sent, plain):
    rig = write_rig(tmp_path, arm={"pose_topic": "/tf"})
    episode, notes = load(with_tf(sent), rig)
    assert_alike(episode, plain)
    assert "frame 'tool0'" in notes
    episode, notes = load(with_tf(sent, rail_stamp=lambda stamp_s: stamp_s + 37), rig)
    assert_alike(episode, plain)
    assert "'/tf (carriage)' is stamped +37.0 s off" in notes


def test_a_tree_that_does_not_tell_the_tool_is_refused_with_its_frames(tmp_path, load, sent, plain):
    sent = with_tf(sent, fixed=[("flange", "suction_cup", MOUNT)])

    def result(messages=sent, **arm):
        return load(messages, write_rig(tmp_path, arm={"pose_topic": "/tf"} | arm))[0]

    assert "may be suction_cup or tool0. Set arm.tool_frame" in str(result())
    assert "Did you mean 'tool0'" in str(result(tool_frame="tool_0"))
    assert "static transforms" in str(result([one for one in sent if one.topic != "/tf_static"]))
    assert str(result(pose_topic="/pose")).endswith("Valid choices: /tf")
    assert_alike(result(tool_frame="tool0"), plain)


def in_millimetres(message):
    pose = pose_of(message)
    return pose_message(Pose(1000 * pose.position, pose.quaternion), stamp_of(message), "")


def in_radians(message):
    return joints_message({"gripper_width": 15 * message.position[-1]}, stamp_of(message))


@pytest.mark.parametrize(
    ("topic", "change", "words"),
    [
        (POSE, in_millimetres, "millimetres"),
        (TARGET, in_millimetres, "millimetres"),
        (JOINTS, in_radians, "an opening of 1.2 m"),
        (GRIPPER, in_radians, "gripper.open_position"),
    ],
)
def test_a_slip_of_units_is_refused(load, sent, topic, change, words):
    damaged, _ = load(changed(sent, topic, change))
    assert (damaged.field, words in damaged.problem) == (topic, True)


def test_a_git_lfs_pointer_is_called_that(tmp_path, rig):
    (tmp_path / "take.mcap").write_text("version https://git-lfs.github.com/spec/v1\nsize 9\n")
    with pytest.raises(InputError, match="Git LFS pointer"):
        read(tmp_path, rig)
