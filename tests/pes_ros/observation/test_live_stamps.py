"""Live, a topic with wrong stamps stops the arm and is named, and `pes doctor` agrees."""

import numpy as np
import pytest

from pes_models.robot.geometry import Pose
from pes_ros.control.commands import Instant
from pes_ros.doctor.streams import timing
from pes_ros.doctor.survey import MessageLog
from pes_ros.observation.assembler import Assembler
from pes_ros.observation.pacing import RealTimePacer
from tests.support.graph.rigs import make_rig
from tests.support.stamp_faults import FAULTS, LIKE_A_DELAY, SECOND
from tests.support.stand_ins.sensor_feed import image

RIG = make_rig(timeouts={})
TRUE_NS = 1_750_000_000 * SECOND + SECOND // 4 + np.arange(90) * SECOND // 30
DELAY_S = 0.01
NAMES = {"side": "camera 'side'", "pose": "the robot state", "joints": "the gripper joint"}
# Coarse stamps only thin a stream out, and the first frame under each is the right one.
WRONG = {name: one for name, one in (FAULTS | LIKE_A_DELAY).items() if name != "tenths"}


def listen(faulty, fault):
    """The faults, and by how many frames 'side' and the pose differ in ticks without one."""
    assembler = Assembler(RIG)
    pacer, faults, apart = RealTimePacer(assembler, RIG.actions.spec.period_s), [], []
    for number, (true_s, wrong_s) in enumerate(
        zip(TRUE_NS / 1e9, fault(TRUE_NS) / 1e9, strict=True)
    ):
        now = Instant(number / 30, true_s + DELAY_S)
        stamps_s = dict.fromkeys(["front", *NAMES], true_s) | {faulty: wrong_s}
        assembler.add_joints({"gripper_width": 0.04}, stamps_s["joints"], now)
        assembler.add_pose(Pose(np.array([number / 100, 0, 0])), "", stamps_s["pose"], now)
        for camera in ("front", "side"):
            picture = image(np.full((4, 4, 3), number, np.uint8))
            assembler.add_image(camera, picture, stamps_s[camera], now)
        if found := assembler.fault(now):
            faults.append(found)
        elif (stamp_s := pacer.next_stamp(now.steady_s)) is not None:
            sample = assembler.sample(stamp_s)
            apart.append(abs(sample.images["side"].mean() - 100 * sample.pose.position[0]))
    return faults, apart


@pytest.mark.parametrize("faulty", NAMES)
def test_only_the_topic_with_wrong_stamps_is_named(faulty):
    # Several drivers may share the joints' topic, and overtake each other a little.
    for name in WRONG.keys() - ({"swapped"} if faulty == "joints" else set()):
        faults, _ = listen(faulty, WRONG[name])
        assert faults, name
        assert all(NAMES[faulty] in fault and "chrony" not in fault for fault in faults), name


@pytest.mark.parametrize("name", ["microseconds", "rounded seconds", "jumps back", "tenths"])
def test_the_moments_between_two_signs_of_a_fault_give_no_frame_of_another_instant(name):
    _, apart = listen("side", FAULTS[name])
    assert max(apart, default=0) < 2.01
    assert name == "tenths" or len(apart) < 32


def test_sound_stamps_raise_no_fault():
    faults, apart = listen("side", lambda ns: ns)
    assert (faults, len(apart) > 55, max(apart) < 1e-9) == ([], True, True)


@pytest.mark.parametrize("name", WRONG)
def test_doctor_finds_the_same(name):
    heard = MessageLog()
    for true_ns, stamp_ns in zip(TRUE_NS, WRONG[name](TRUE_NS), strict=True):
        heard.add(stamp_ns / 1e9, true_ns / 1e9 + DELAY_S, None)
    (finding,) = timing(RIG, "camera 'side'", heard, "camera_s")
    assert (finding.level, "stamp" in finding.message) == ("fault", True), finding
