"""The arm moves, and the fingers open, only for what the operator has just done."""

import numpy as np
import pytest

from pes_ros.sessions.replaying import Replaying, ReplayPlan
from pes_ros.topics import CameraVerdict
from tests.pes_ros.sessions.test_trials import start
from tests.support.cells.cell import Cell
from tests.support.cells.demonstrations import short_demonstrations
from tests.support.stand_ins.arm import HOME, Cube, StandInArm

QUICK = {"deadman": True, "limits": {"homing_speed_m_s": 0.2}}


def with_a_cube():
    return Cell(StandInArm(cube=Cube(HOME.position.copy()), gripper_s=0.3), **QUICK).armed()


def grasping_trial(**plan):
    cell = with_a_cube()
    trials, policy = start(cell, **plan)
    trials.verdict = CameraVerdict("/policy", None)
    policy.act = lambda _: np.array([0, 0, 0.05 * cell.arm.holding, 0, 0, 0, 1], np.float32)
    cell.press_start()
    cell.wait(1)
    assert cell.arm.holding
    return cell, trials


def assert_it_waits_and_then_opens_when_asked(cell):
    cell.until(lambda: cell.gate.source is None)
    cell.wait(0.5)
    pose = cell.arm.true_pose
    cell.wait(2.5)
    assert cell.arm.holding
    assert cell.arm.true_pose.distance_m(pose) < 0.005
    assert "open the gripper" in cell.said[-1].message
    cell.buttons.append("start")
    cell.until(lambda: not cell.arm.holding, timeout_s=0.5)


def time_out(cell, trials):
    cell.until(lambda: trials.episodes)


def reject(cell, trials):
    cell.buttons.append("reject")


def swap(cell, trials):
    trials.swapping = True
    cell.buttons.append("accept")
    cell.wait(3)
    trials.swapping = False


def grasp_by_teleop_between_trials(cell):
    cell.buttons.append("accept")
    cell.until(lambda: cell.gate.source == "homing")
    cell.until_phase("waiting")
    cell.arm.cube = Cube(cell.arm.true_pose.position.copy())
    cell.drive("teleop", cell.arm.true_pose, 0.6, closed=True)
    cell.rules.release("teleop", cell.now())


def press_start_while_stopped(cell, trials):
    grasp_by_teleop_between_trials(cell)
    cell.halt("the operator stopped it")
    cell.wait(0.2)
    cell.buttons.append("start")
    cell.wait(0.2)
    cell.armed()


def start_stop_and_arm(cell, trials):
    cell.drive("teleop", cell.arm.true_pose, 0.2)
    cell.deadman_held = False
    cell.wait(0.2)
    cell.buttons.append("start")
    cell.wait(0.1)
    cell.halt("the operator stopped it")
    cell.armed().deadman_held = True


def restart(cell, trials):
    cell.end()
    cell.rules.disarm()
    start(cell.armed())


def grasp_by_teleop_before_a_camera_fault(cell, trials):
    grasp_by_teleop_between_trials(cell)
    trials.verdict = CameraVerdict("/policy", "camera 'side' has moved")
    cell.wait(0.5)
    trials.verdict = CameraVerdict("/policy", None)


@pytest.mark.parametrize(
    "event",
    [
        time_out,
        reject,
        swap,
        press_start_while_stopped,
        start_stop_and_arm,
        restart,
        grasp_by_teleop_before_a_camera_fault,
    ],
)
def test_the_deadman_alone_never_drops_what_the_fingers_hold(event):
    cell, trials = grasping_trial(timeout_s=1.5, monitored=True)
    event(cell, trials)
    assert_it_waits_and_then_opens_when_asked(cell)


def test_a_replay_that_ends_with_the_cube_in_the_air_keeps_it(tmp_path):
    cell = with_a_cube()
    source = short_demonstrations(tmp_path / "source", cell.rig)
    cell.begin(Replaying(cell, ReplayPlan(source, tmp_path / "out")))
    cell.press_start()
    assert_it_waits_and_then_opens_when_asked(cell)


def test_replays_that_end_with_an_empty_hand_take_one_press_each(tmp_path):
    cell = Cell(**QUICK).armed()
    source = short_demonstrations(tmp_path / "source", cell.rig)
    replays = cell.begin(Replaying(cell, ReplayPlan(source, tmp_path / "out", only=(1, 1))))
    assert [cell.press_start(), cell.press_start()] == [1, 1]
    cell.until(lambda: replays.successes == 2)


@pytest.mark.parametrize("ends_by", ["accept", "missing the cube"])
def test_a_trial_takes_one_start(ends_by):
    cell, _ = grasping_trial(timeout_s=1.5)
    if ends_by == "accept":
        cell.buttons.append("accept")
    else:
        cell.arm.cube, cell.arm.holding = None, False
    assert cell.press_start() == 1
    assert cell.arm.gripper_width_m() == 0.08
    assert cell.arm.true_pose.distance_m(HOME) < 0.005


@pytest.mark.parametrize("wait_s", [0.5, 3])
def test_a_start_press_is_used_at_once_or_expires(wait_s):
    cell = Cell(**QUICK).armed()
    start(cell, x=0.1)
    cell.until_phase("waiting")
    cell.wait(1)
    cell.deadman_held = False
    cell.buttons.append("start")
    cell.wait(wait_s)
    cell.deadman_held = True
    cell.wait(0.5)
    assert (cell.gate.source == "policy") == (wait_s < 2)


def test_a_press_made_while_the_session_was_held_up_is_not_used():
    cell = Cell(**QUICK).armed()
    start(cell, x=0.1)
    cell.until_phase("waiting")
    cell.dead.add("source")
    cell.buttons.append("start")
    cell.wait(3)
    cell.dead.remove("source")
    cell.wait(1)
    assert cell.gate.source is None


def test_a_trial_begins_at_home_wherever_the_operator_left_the_arm():
    cell = Cell(**QUICK).armed()
    start(cell)
    cell.until_phase("waiting")
    cell.drive("teleop", HOME.moved((0.2, 0, 0)), 1.5)
    cell.rules.release("teleop", cell.now())
    cell.press_start()
    assert cell.arm.true_pose.distance_m(HOME) < 0.005
