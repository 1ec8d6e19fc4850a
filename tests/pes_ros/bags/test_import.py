"""From a rig's topics to steps and labels."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CompressedImage

from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros.bags.gripper import closing_steps
from pes_ros.nodes.base.messages import joints_message, pose_message, pose_of, stamp_of, stamped
from tests.support.bag_recordings import (
    FRONT,
    GRIPPER,
    JOINTS,
    POSE,
    SIDE,
    START_S,
    TARGET,
    assert_same,
    changed,
    delayed,
    demonstration,
    episode_of,
    frame,
    on,
    read,
    tool_at,
    width_at,
    without,
    write_mcap,
    write_rig,
)

TIMES_S = np.arange(20) / 20
MOTION = [0.1, 0, 0, 0, 0, 0.04]
CLOSED = [-1] * 10 + [1] * 10


def test_every_step_has_the_pixels_poses_and_actions_that_were_sent(plain):
    np.testing.assert_allclose(plain.stamps_s - START_S, TIMES_S, atol=1e-6)
    for name, topic in (("front", FRONT), ("side", SIDE)):
        expected = [frame(topic, step)[:, 8:40] for step in range(20)]
        np.testing.assert_array_equal(plain.images[name], expected)
    np.testing.assert_array_equal(plain.pose, [tool_at(time).as_array() for time in TIMES_S])
    np.testing.assert_array_equal(plain.gripper_width_m, list(map(width_at, TIMES_S)))
    np.testing.assert_allclose(plain.target[:-1], plain.pose[1:], atol=1e-9)
    np.testing.assert_allclose(plain.action[:, :6], [MOTION] * 20, atol=1e-5)
    assert plain.action[:, 6].tolist() == CLOSED


def test_a_compressed_twin_in_a_namespace_gives_the_same_episode(load, sent, plain):
    def as_png(image):
        rgb = np.frombuffer(image.data, np.uint8).reshape(32, 48, 3)
        data = cv2.imencode(".png", rgb[..., ::-1])[1].tobytes()
        return CompressedImage(header=image.header, format="png", data=data)

    names = {SIDE: f"{SIDE}/compressed"}
    moved = [
        replace(one, topic=f"/left{names.get(one.topic, one.topic)}")
        for one in changed(sent, SIDE, as_png)
    ]
    assert_same(load(moved)[0], plain)
    second_arm = [replace(one, topic=f"/right{POSE}") for one in sent if one.topic == POSE]
    assert f"may mean /left{POSE} or /right{POSE}" in str(load(moved + second_arm)[0])


def test_the_rigs_frames_offsets_and_gripper_units_apply(tmp_path, load, sent, plain):
    half_turn, offset = Pose.from_array([0, 0, 0, 0, 0, 1, 0]), {"position_m": [0, 0, 0.1]}
    arm = {"pose_frame": "base", "base_from_pose_frame": {"quaternion_xyzw": [0, 0, 1, 0]}}
    arm |= {"measured_to_tool": offset, "commanded_to_tool": offset, "joints": ["elbow"]}
    gripper = {"joint": "knuckle", "open_position": 0, "closed_position": 0.8}

    def flange(message, parent, name):
        pose = parent @ pose_of(message) @ Pose(np.array([0, 0, -0.1]))
        return pose_message(pose, stamp_of(message), name)

    def in_radians(message):
        angles = {"knuckle": 0.8 - 10 * message.position[-1], "elbow": message.position[0]}
        return joints_message(angles, stamp_of(message))

    sent = changed(sent, POSE, lambda message: flange(message, half_turn.inverse(), "base"))
    sent = changed(sent, TARGET, lambda message: flange(message, Pose(), "base_link"))
    sent = changed(changed(sent, JOINTS, in_radians), GRIPPER, in_radians)
    episode, _ = load(sent, write_rig(tmp_path, arm=arm, gripper=gripper))
    for name in ("pose", "target", "action", "gripper_width_m"):
        np.testing.assert_allclose(getattr(episode, name), getattr(plain, name), atol=1e-6)
    np.testing.assert_allclose(episode.extras["joint_positions"][:, 0], TIMES_S)


def test_imports_of_one_bag_under_other_cameras_pair_up(load):
    sent = without(demonstration(camera_hz=30, state_hz=100), SIDE)
    sent += [one for one in demonstration(start_s=START_S + 0.012) if one.topic == SIDE]
    front, side = load(sent, cameras=["front"])[0], load(sent, cameras=["side"], size=16)[0]
    assert {name: one.shape[1] for name, one in side.images.items()} == {"side": 16}
    assert front.id == side.id != load(demonstration(seed=1))[0].id
    np.testing.assert_array_equal(front.stamps_s, side.stamps_s)
    with pytest.raises(InputError, match="Did you mean 'side'"):
        load(sent, cameras=["sidee"])


def test_a_slow_stalled_or_foreign_recorder_clock_changes_nothing(load, sent, plain):
    assert_same(load(delayed(sent, {FRONT: 0.3, POSE: 0.02}))[0], plain)
    half_speed = [replace(one, arrival_s=2 * one.arrival_s - START_S + 500) for one in sent]
    assert_same(load(half_speed)[0], plain)
    by_topic = enumerate(sorted(sent, key=lambda one: one.topic))
    converted = [replace(one, arrival_s=START_S + 900 + index * 1e-5) for index, one in by_topic]
    assert_same(load(converted)[0], plain)


def test_topics_without_stamps_or_on_another_clock_are_timed_by_arrival(load, plain):
    sent = changed(demonstration(), TARGET, lambda message: stamped(message, 0.0))
    sent = changed(sent, SIDE, lambda message: stamped(message, stamp_of(message) - 37))
    episode, notes = load(sent)
    assert_same(episode, plain)
    assert f"'{TARGET}' has no stamps" in notes
    assert f"'{SIDE}' is stamped -37.0 s off" in notes


def test_without_cartesian_commands_the_message_names_the_option_that_settles_it(load, sent, plain):
    in_joint_space = changed(sent, TARGET, lambda one: joints_message({"elbow": 1}, stamp_of(one)))
    hand_guided = without(without(sent, TARGET), GRIPPER)
    for messages in (in_joint_space, hand_guided):
        damaged, _ = load(messages)
        assert damaged.field == "arm/target_pose"
        assert "--actions motion" in damaged.problem
    episode, notes = load(hand_guided, actions="motion")
    np.testing.assert_allclose(episode.action[:-1], plain.action[:-1], atol=1e-5)
    assert episode.action[-1].tolist() == [0, 0, 0, 0, 0, 0, 1]
    assert "inferred from the fingers' movement" in notes


def test_a_target_stays_in_force_until_the_next_and_a_runaway_arm_is_noted(tmp_path, load, sent):
    rig = write_rig(tmp_path, actions={"reference": "measured"}, limits={"max_lead_m": 0.05})
    episode, notes = load(without(sent, TARGET, from_s=0.21), rig)
    np.testing.assert_allclose(episode.target[4:], [tool_at(0.25).as_array()] * 16, atol=1e-6)
    assert f"the target from '{TARGET}' is 7 cm from the arm at step 19" in notes


def test_labels_that_the_action_scale_clips_are_noted(tmp_path, load, sent):
    assert "at the limit" in load(sent, write_rig(tmp_path, actions={"position_scale_m": 0.004}))[1]


@pytest.mark.parametrize(
    ("widths_cm", "closed"),
    [
        ([8, 8, 8, 7.5, 7, 7, 7, 7.5, 8, 8], "..xxxx...."),
        ([4, 6, 8, 8.02, 7.98, 8, 5, 2, 2.1, 2], ".....xxxxx"),
        ([2, 2, 2, 5, 8], "xx..."),
    ],
)
def test_the_gripper_counts_as_told_just_before_it_moves(widths_cm, closed):
    found = closing_steps(np.array(widths_cm) / 100, 0.08, closed_if_still=False)
    assert "".join(np.where(found, "x", ".")) == closed


def _set(topic, edit):
    def spoil(sent):
        edit(on(topic, sent)[7])
        return sent

    return spoil


def _nan_joint(message):
    message.position[-1] = np.nan


@pytest.mark.parametrize(
    ("spoil", "field", "words"),
    [
        (_set(POSE, lambda one: setattr(one.pose.position, "y", np.nan)), POSE, "message 8"),
        (_set(TARGET, lambda one: setattr(one.pose.position, "y", np.nan)), TARGET, "NaN"),
        (_set(JOINTS, _nan_joint), JOINTS, "NaN or an infinity for 'gripper_width'"),
        (_set(GRIPPER, _nan_joint), GRIPPER, "NaN"),
        (_set(POSE, lambda one: setattr(one.header, "frame_id", "world")), POSE, "arm.pose_frame"),
        (_set(TARGET, lambda one: setattr(one.header, "frame_id", "tool")), TARGET, "'tool'"),
        (_set(SIDE, lambda one: setattr(one, "height", 31)), SIDE, "cannot have 4608 bytes"),
        (_set(SIDE, lambda one: setattr(one, "height", 100_000)), SIDE, "limit is 1 to 8192"),
        (_set(SIDE, lambda one: setattr(one, "encoding", "16UC1")), SIDE, "depth"),
        (lambda sent: without(sent, SIDE), "side/image_raw", f"Valid choices: {FRONT}"),
        (lambda sent: without(sent, POSE), "arm/current_pose", "arm.pose_topic"),
        (lambda _: without(demonstration(2), SIDE, 0.31, 1.59), SIDE, "1.30 s from second 0.3"),
        (lambda _: demonstration(camera_hz=10, state_hz=10), POSE, "actions.rate_hz"),
    ],
)
def test_damage_is_reported_by_file_episode_and_topic_and_blocks_no_other_bag(
    tmp_path, rig, spoil, field, words
):
    write_mcap(tmp_path / "bad.mcap", spoil(demonstration(0.5)))
    write_mcap(tmp_path / "good.mcap", demonstration(0.1))
    (damaged, episode), _ = read(tmp_path, rig)
    assert str(damaged).startswith(f"{tmp_path}, bad.mcap: '{field}' ")
    assert words in damaged.problem
    assert len(episode) == 2


def test_a_mistyped_joint_gets_the_names_that_the_bag_has(tmp_path, load, sent):
    damaged, _ = load(sent, write_rig(tmp_path, gripper={"joint": "gripper_widht"}))
    assert "Set gripper.joint in the rig. Did you mean 'gripper_width'?" in str(damaged)


def test_a_short_gap_or_an_early_end_keeps_real_stamps_and_true_labels_and_is_noted(load, sent):
    episode, notes = load(without(without(sent, SIDE, 0.21, 0.49), FRONT, from_s=0.76))
    steps = np.round((episode.stamps_s - START_S) * 20).tolist()
    assert steps == [0, 1, 2, 3, 4, 10, 11, 12, 13, 14, 15]
    np.testing.assert_allclose(episode.action[:, :6], [MOTION] * 11, atol=1e-5)
    assert (
        f"take.mcap, episode 0: '{SIDE}' has gaps that leave out steps: 1, the longest 0.30 s"
        in notes
    )
    assert f"'{FRONT}' ends 0.2 s early" in notes


def test_an_episode_beyond_the_limit_is_refused_before_an_image_is_read(load, sent, monkeypatch):
    monkeypatch.setattr("pes_models.files.limits.MAX_STEPS", 10)
    unreadable = changed(sent, SIDE, lambda one: CompressedImage(header=one.header))
    assert "an episode's limit is 10" in str(load(unreadable)[0])


def test_a_bag_without_a_rig_is_refused_with_its_topics(tmp_path, sent, rig):
    file = write_mcap(tmp_path / "take.mcap", sent)
    with pytest.raises(InputError, match=f"--rig FILE.*{POSE}"):
        episode_of(file)
    with pytest.raises(InputError, match="--rate does not apply"):
        episode_of(file, rig, rate_hz=10)
