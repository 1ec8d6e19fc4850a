"""What the gate makes of a gripper's answers and of MoveIt Servo's status."""

import numpy as np
import pytest

from pes_models.robot.geometry import Pose
from pes_ros.control.driver_checks.gripper_goals import GOAL_TIMEOUT_S, GripperGoals
from pes_ros.control.driver_checks.servo_watch import ServoWatch
from pes_ros.control.jog_check import expected_way, is_as_expected
from pes_ros.rig.loading import load_rig


@pytest.fixture
def robotiq():
    return GripperGoals(load_rig("ur_fzi").gripper)


@pytest.fixture
def hand():
    goals = GripperGoals(load_rig("franka_crisp").gripper)
    goals.width_m = 0.08
    return goals


def test_a_goal_is_sent_only_when_the_command_changes(robotiq):
    commands = [None, False, False, True, True, False, None, False]
    sent = [robotiq.wants(closed, 0.0) for closed in commands]
    assert sent == [False, True, False, True, False, True, False, True]


def test_the_end_of_a_replaced_goal_is_no_fault(robotiq):
    robotiq.wants(True, 0.0)
    robotiq.wants(False, 0.1)
    assert robotiq.finished(1, succeeded=False, stalled=False) is None
    assert "failed to open" in robotiq.finished(2, succeeded=False, stalled=True)


def test_stalling_while_closing_is_a_grasp(robotiq):
    robotiq.wants(True, 0.0)
    assert robotiq.finished(1, succeeded=False, stalled=True) is None


@pytest.mark.parametrize(("width_m", "grasped"), [(0.04, True), (0.078, False), (0.0, False)])
def test_an_aborted_close_is_a_grasp_only_if_the_fingers_stopped_part_way(hand, width_m, grasped):
    hand.wants(True, 0.0)
    hand.width_m = width_m
    assert (hand.finished(1, succeeded=False, stalled=False) is None) == grasped


def test_a_hand_that_is_wide_open_is_not_told_to_open(hand):
    assert not hand.wants(False, 0.0)
    assert hand.wants(True, 0.1)


def test_a_hand_gets_its_next_goal_only_when_the_last_has_ended(hand):
    assert hand.wants(True, 0.0)
    assert not hand.wants(False, 0.1)
    hand.finished(1, succeeded=True, stalled=False)
    assert hand.wants(False, 0.2)


def test_a_stop_drops_a_change_that_is_waiting(hand):
    hand.width_m = 0.04
    assert hand.wants(False, 0.0)
    assert not hand.wants(True, 0.1)
    assert not hand.wants(None, 0.2)
    hand.finished(1, succeeded=True, stalled=False)
    assert not hand.wants(None, 0.3)
    assert hand.number == 1


def test_a_grasp_that_ends_during_a_stop_is_no_fault_and_is_not_made_again(hand):
    hand.wants(True, 0.0)
    hand.wants(None, 0.1)
    hand.width_m = 0.04
    assert hand.finished(1, succeeded=False, stalled=False) is None
    assert not hand.wants(True, 0.2)
    hand.wants(None, 0.3)
    hand.width_m = 0.08
    assert hand.wants(True, 0.4)


def test_a_failed_goal_is_reported_once_and_repeated_only_on_arming(robotiq):
    robotiq.wants(True, 0.0)
    assert robotiq.overdue(GOAL_TIMEOUT_S) is None
    assert "did not finish" in robotiq.overdue(GOAL_TIMEOUT_S + 0.1)
    assert robotiq.overdue(99.0) is None
    assert not robotiq.wants(True, 99.0)
    robotiq.retry()
    assert robotiq.wants(True, 99.0)
    assert "rejected" in robotiq.rejected(2)


@pytest.mark.parametrize(
    ("closed", "from_m", "to_m", "cause"),
    [
        (True, 0.085, 0.04, None),
        (True, 0.085, 0.085, "failed to close"),
        (False, 0.04, 0.085, None),
        (False, 0.04, 0.04, "failed to open"),
    ],
)
def test_a_robotiq_is_judged_by_its_width_as_any_goal_succeeds(
    robotiq, closed, from_m, to_m, cause
):
    robotiq.width_m = from_m
    robotiq.wants(closed, 0.0)
    assert robotiq.finished(1, succeeded=True, stalled=True) is None
    assert robotiq.overdue(0.05) is None
    robotiq.width_m = to_m
    assert robotiq.overdue(1.0) is None
    fault = robotiq.overdue(GOAL_TIMEOUT_S + 0.1)
    assert cause in fault if cause else fault is None


def servo_faults(codes, watch=None, start_s=0.0):
    """The faults, when a status and a command alternate at 100 Hz. None is no status."""
    watch, faults = watch or ServoWatch(load_rig("ur_servo")), []
    for tick, code in enumerate(codes):
        if code is not None:
            watch.on_status(code, "", start_s + tick / 100)
        faults.append(watch.on_command(start_s + tick / 100))
    return [fault for fault in faults if fault]


@pytest.mark.parametrize(
    ("code", "word"), [(-1, "base_frame"), (2, "singularity"), (5, "collision"), (6, "joint")]
)
def test_one_halting_status_stops_the_gate_once(code, word):
    (fault,) = servo_faults([0] * 20 + [code] + [0] * 20)
    assert word in fault


def test_servo_may_slow_down_without_stopping_the_gate():
    assert servo_faults([0, 1, 3, 4] * 20) == []


def test_a_halt_from_before_arming_does_not_count_unless_it_lasts():
    watch = ServoWatch(load_rig("ur_servo"))
    assert servo_faults([5] * 20, watch)
    watch.rearm()
    assert servo_faults([5] * 3 + [0] * 20, watch, start_s=10.0) == []


@pytest.mark.parametrize("code", [2, 6], ids=["singularity", "joint limit"])
def test_the_operator_can_back_away_from_a_halt_which_then_counts_again(code):
    watch = ServoWatch(load_rig("ur_servo"))
    assert servo_faults([code] * 20 + [0] * 300, watch)
    watch.rearm()
    assert servo_faults([code, 0] * 200 + [0] * 210, watch, start_s=3.2) == []
    assert servo_faults([code], watch, start_s=9.3)


def test_a_silent_servo_stops_the_gate():
    (fault,) = servo_faults([0] * 20 + [None] * 20)
    assert "silent on /servo_node/status" in fault


@pytest.mark.parametrize(
    ("tool_m", "x", "y"),
    [
        ((0.5, 0.1), "away from", "left"),
        ((-0.5, 0.1), "towards", "right"),
        ((0.1, 0.5), "right", "away from"),
        ((0.1, -0.5), "left", "towards"),
    ],
)
def test_a_jog_is_described_from_where_the_tool_is(tool_m, x, y):
    tool = Pose(np.array([*tool_m, 0.3]))
    assert x in expected_way(0, tool)
    assert y in expected_way(1, tool)
    assert expected_way(2, tool) == "up"


def test_a_jog_that_is_reversed_sideways_or_absent_is_wrong():
    assert is_as_expected(0, np.array([0.016, 0.002, -0.002]))
    for shift_m in ((-0.02, 0, 0), (0, 0.02, 0), (0, 0, 0), (0.04, 0, 0)):
        assert not is_as_expected(0, np.array(shift_m))
