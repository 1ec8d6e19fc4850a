"""What a sample holds, and why one is refused."""

import numpy as np
import pytest

from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_models.runtime.inference import open_runtime
from pes_ros.control.commands import Instant
from pes_ros.observation.assembler import Assembler
from pes_ros.observation.pacing import LockstepPacer, RealTimePacer
from tests.support.graph.rigs import CAMERA, make_rig
from tests.support.stand_ins.sensor_feed import image

PICTURE = image(np.random.default_rng(0).integers(0, 256, (48, 64, 3), dtype=np.uint8))
TOOL = Pose.from_array([0.4, 0.1, 0.3, 1, 0, 0, 0])
WIDTH = {"gripper_width": 0.04}


def feed(assembler, at_s, stamp_s=None, pose=TOOL, frame="base_link", joints=WIDTH, clock_s=None):
    now = Instant(at_s, at_s if clock_s is None else clock_s)
    stamp_s = now.stamp_s if stamp_s is None else stamp_s
    for name in assembler.cameras:
        assembler.add_image(name, PICTURE, stamp_s, now)
    assembler.add_pose(pose, frame, stamp_s, now)
    assembler.add_joints(joints, stamp_s, now)
    return assembler


def sample(rig, **reported):
    return feed(Assembler(rig), 1.0, **reported).sample(1.0)


def test_q_and_minus_q_give_the_same_action(tiny_policy):
    runtime, turned = open_runtime(tiny_policy), TOOL.moved((0, 0, 0), (0.1, 0.2, 0.3))
    same, flipped, other = (
        runtime.act(sample(make_rig(), pose=pose).observation(["front", "side"]))
        for pose in (turned, Pose(turned.position, -turned.quaternion), TOOL)
    )
    np.testing.assert_array_equal(same, flipped)
    assert not np.array_equal(same, other)


def test_a_flange_pose_in_a_turned_frame_becomes_the_tool_pose_in_the_base_frame():
    arm = {
        "pose_frame": "base",
        "base_from_pose_frame": {"quaternion_xyzw": [0, 0, 1, 0]},
        "measured_to_tool": {"position_m": [0, 0, 0.15]},
    }
    flange = Pose.from_array([-0.4, -0.1, 0.45, 0, 1, 0, 0])
    tool = sample(make_rig(arm=arm), pose=flange, frame="base").pose
    assert tool.distance_m(TOOL) < 1e-12
    assert tool.angle_rad(TOOL) < 1e-7


def test_joints_are_read_by_name_and_the_gripper_in_metres():
    gripper = {"joint": "knuckle", "open_position": 0, "closed_position": 0.8, "max_width_m": 0.08}
    rig = make_rig(arm={"joints": ["a", "b"]}, gripper=gripper)
    taken = sample(rig, joints={"b": 2.0, "knuckle": 0.2, "a": 1.0})
    assert taken.gripper_width_m == pytest.approx(0.06)
    assert taken.extras["joint_positions"].tolist() == [1.0, 2.0]


@pytest.mark.parametrize(
    ("reported", "cause"),
    [
        ({"frame": "world"}, "in frame 'world'"),
        ({"pose": Pose(np.zeros(3), np.zeros(4))}, "non-unit quaternion"),
        ({"joints": {"gripper_width": np.nan}}, "'gripper_width'.*not a finite number"),
    ],
)
def test_a_bad_state_is_refused(reported, cause):
    with pytest.raises(InputError, match=cause):
        sample(make_rig(), **reported)


def test_a_bad_image_is_refused_with_the_cameras_name():
    assembler = feed(Assembler(make_rig()), 1.0)
    assembler.add_image("side", image(np.zeros((4, 4, 2), np.uint8), "16UC1"), 1.1, Instant(1, 1))
    with pytest.raises(InputError, match=r"camera 'side'.*16UC1"):
        assembler.sample(1.1)


def test_a_stream_that_never_came_is_named():
    assembler = feed(Assembler(make_rig()), 1.0, joints={"elbow": 0.0})
    assert "gripper joint 'gripper_width'" in assembler.fault(Instant(1, 1))
    assert RealTimePacer(assembler, 0.05).next_stamp(1.0) is None


@pytest.mark.parametrize(("stamp_s", "cause"), [(100.0, "went stale"), (0.0, "stamps at zero")])
def test_a_driver_that_repeats_its_stamp_is_not_trusted(stamp_s, cause):
    assembler = Assembler(make_rig())
    for at_s in (100.0, 100.1, 100.2):
        feed(assembler, at_s, stamp_s)
    assert cause in assembler.fault(Instant(100.2, 100.2))


def test_a_node_that_was_held_up_blames_no_camera_but_uses_no_old_frame():
    assembler = feed(Assembler(make_rig()), 1.0)
    assert assembler.fault(Instant(60, 60), listening_since_s=60) is None
    assembler.add_pose(TOOL, "base_link", 60, Instant(60, 60))
    assert RealTimePacer(assembler, 0.05).next_stamp(60) is None


def test_an_overtaken_message_does_not_erase_the_past():
    assembler = Assembler(make_rig())
    for stamp_s in (1.0, 1.03, 1.06, 1.05):
        feed(assembler, 1.1, stamp_s)
    assert assembler.sample(1.0).extras["image_stamps_s"].tolist() == [1.0, 1.0]


def test_ticks_go_on_after_the_clock_went_back():
    assembler = Assembler(make_rig())
    pacer, stamps = RealTimePacer(assembler, 0.05), []
    for step in range(60):
        feed(assembler, step / 30, clock_s=step / 30 + (500 if step < 30 else 100))
        stamps.append(pacer.next_stamp(step / 30))
    assert abs(sum(stamp is not None and stamp < 200 for stamp in stamps) - 20) <= 1


def test_lockstep_gives_each_instant_once_whatever_latency_the_hardware_has():
    rig = make_rig(simulated=True, cameras=[CAMERA | {"name": "front", "latency_s": 0.04}])
    assembler = Assembler(rig)
    pacer = LockstepPacer(assembler)
    feed(feed(assembler, 0.05), 0.1)
    assembler.add_image("front", PICTURE, 0.15, Instant(0.15, 0.15))
    assert [pacer.next_stamp(0) for _ in range(3)] == [0.05, 0.1, None]
    feed(assembler, 0.15)
    assert [pacer.next_stamp(0) for _ in range(2)] == [0.15, None]


def test_a_paused_simulator_that_repeats_its_instant_shows_a_moved_camera():
    assembler = feed(Assembler(make_rig(simulated=True)), 1.0)
    assert assembler.sample(1.0).images["side"].any()
    assembler.add_image("side", image(np.zeros((48, 64, 3), np.uint8)), 1.0, Instant(1, 1))
    assert not assembler.sample(1.0).images["side"].any()


def test_the_image_that_is_encoded_early_is_the_one_that_the_sample_has():
    assembler = feed(Assembler(make_rig()), 1.0)
    early = assembler.newest_image("side")
    np.testing.assert_array_equal(early, assembler.sample(1.0).observation(["side"]).images[0])
