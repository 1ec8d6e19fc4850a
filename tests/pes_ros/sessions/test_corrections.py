"""Taking the arm from a policy and handing it back, through teleop and the real gate."""

import numpy as np
import pytest

from pes_models.dataset.folder import open_dataset
from pes_ros.control.commands import Command
from pes_ros.sessions.corrections.takeover import IDLE_S
from tests.pes_ros.sessions.test_trials import start
from tests.support.cells.cell import Cell
from tests.support.cells.teleop_cell import HARDWARE_ACTIONS, TeleopCell
from tests.support.stand_ins.arm import Cube

pytestmark = pytest.mark.slow


def taken_over(reference="target", **plan):
    """The policy has gone along x, and the operator along y. They still hold the dead-man."""
    cell = TeleopCell(actions=HARDWARE_ACTIONS | {"reference": reference}).armed()
    cell.hold(1.1, "deadman")
    trials, policy = start(cell, x=0.3, **plan)
    cell.press_start()
    cell.hold(0.5, "deadman")
    cell.hold(0.6, "deadman", y=0.5)
    cell.hold(0.3, "deadman")
    return cell, trials, policy


def press(cell, button):
    cell.hold(0.05, "deadman", button)
    cell.hold(0.2, "deadman")


@pytest.mark.parametrize("reference", ["target", "measured"])
def test_a_correction_is_recorded_and_the_trial_is_no_success_of_the_policy(tmp_path, reference):
    cell, trials, policy = taken_over(reference, out=tmp_path, timeout_s=1)
    assert (cell.said[-1].phase, cell.said[-1].taken_over) == ("running", True)
    left_at = cell.arm.true_pose
    press(cell, "start")
    assert (cell.gate.source, policy.resets, cell.said[-1].taken_over) == ("policy", 2, False)
    cell.hold(0.4, "deadman")
    assert cell.arm.true_pose.position[1] == pytest.approx(left_at.position[1], abs=0.01)
    press(cell, "accept")
    cell.until(lambda: trials.episodes)

    assert (cell.said[-1].successes, cell.said[-1].assisted) == (0, 1)
    assert "Trial 1, assisted: success. So far 0 of 1 (" in trials.outcome
    assert trials.outcome.endswith("1 assisted")
    (trial,) = open_dataset(tmp_path).episodes
    taught = trial.taught_steps
    assert (trial.success, trial.assisted) == (True, True)
    assert np.diff(taught.astype(int)).nonzero()[0].size == 2
    assert taught.sum() == pytest.approx(18, abs=2)
    assert np.allclose(trial.action[~taught, :2], (0.3, 0))
    # The operator's labels hold nothing of the policy's motion, forwards or taken back.
    assert np.abs(trial.action[taught, 0]).max() < (0.01 if reference == "target" else 0.15)
    assert (trial.action[taught, 1] > 0.2).sum() == pytest.approx(12, abs=2)


def test_letting_go_and_holding_the_dead_man_again_never_resumes_the_policy():
    cell, trials, _ = taken_over()
    cell.hold(0.5)
    cell.hold(3, "deadman")
    assert (cell.gate.mode, trials.taken_over) == ("holding", True)
    press(cell, "start")
    assert cell.gate.source == "policy"


@pytest.mark.parametrize("then", ["it expires", "they steer again", "they go on steering"])
def test_a_hand_back_is_used_at_once_or_never(then):
    cell, trials, _ = taken_over()
    if then == "they go on steering":
        cell.hold(0.6, "deadman", "start", y=-0.3)
    else:
        cell.tap("start")
    if then == "they steer again":
        cell.hold(0.1, "deadman", y=-0.3)
    cell.hold(2.1 if then == "it expires" else 0.1)
    cell.hold(1, "deadman")
    assert (cell.gate.mode, trials.taken_over) == ("holding", True)
    # Holding the dead-man to steer again uses the press up, and a second takeover follows.
    assert ("has expired" in cell.said[-1].message) == (then != "they steer again")


def test_a_press_from_before_the_takeover_that_arrives_after_it_hands_nothing_back():
    cell = Cell().armed()
    trials, _ = start(cell, home_first=False)
    cell.press_start()
    cell.drive("teleop", cell.arm.pose(), 0.1)
    cell.buttons.append("start")
    cell.rules.release("teleop", cell.now())
    cell.wait(1)
    assert (cell.gate.mode, trials.taken_over) == ("holding", True)


def test_a_stop_ends_the_trial_even_if_the_session_never_saw_the_gate_stopped():
    cell, trials, _ = taken_over()
    cell.tap("start")
    cell.halt("the operator stopped it")
    cell.armed().hold(1, "deadman")
    assert cell.gate.mode == "holding"
    assert "assisted: interrupted: the gate was stopped" in trials.outcome


def test_the_gate_drops_what_a_policy_made_of_an_observation_from_before_teleop_let_go():
    cell = Cell().armed()
    old = Command(cell.arm.pose().moved((0.02, 0, 0)), False, cell.now().stamp_s, "base_link")
    cell.drive("teleop", cell.arm.pose(), 0.05)
    cell.rules.release("teleop", cell.now())
    assert not cell.rules.propose("policy", old, cell.now())
    assert cell.offer("policy", old.pose)


def test_a_policy_that_is_handed_a_grasp_cannot_open_it_before_it_has_agreed(tmp_path):
    cell, trials, policy = taken_over(out=tmp_path)
    cell.arm.cube = Cube(cell.arm.true_pose.position)
    press(cell, "gripper")
    cell.hold(1, "deadman")
    assert "the policy may open the gripper" in cell.said[-1].message
    policy.x = 0.0
    press(cell, "start")
    cell.hold(2, "deadman")
    assert (cell.gate.source, cell.arm.holding) == ("policy", True)
    grips = iter([1.0])
    policy.act = lambda seen: np.array([0] * 6 + [next(grips, -1.0)], np.float32)
    cell.hold(0.5, "deadman")
    assert not cell.arm.holding
    press(cell, "reject")
    cell.until(lambda: trials.episodes)
    # A replay repeats these, so they must be what the gripper was told.
    commands = open_dataset(tmp_path).episodes[0].gripper_commands
    assert np.count_nonzero(np.diff(commands)) == 2


def test_a_fault_ends_the_trial_against_the_policy_and_leaves_the_operator_driving():
    cell, trials, _ = taken_over()
    cell.dead.add("side")
    cell.hold(0.6, "deadman", y=-0.3)
    assert "camera 'side'" in trials.outcome
    assert (trials.episodes, trials.not_counted, cell.gate.source) == (1, 0, "teleop")


@pytest.mark.parametrize("why", ["homing took over", "nobody drove"])
def test_a_takeover_that_is_left_ends_its_trial(why, monkeypatch):
    monkeypatch.setattr("pes_ros.sessions.corrections.takeover.IDLE_S", IDLE_S / 60)
    cell, trials, _ = taken_over()
    press(cell, "home") if why == "homing took over" else cell.hold(1.2)
    assert why in trials.outcome


def test_a_takeover_too_short_for_one_step_still_makes_the_trial_assisted(tmp_path):
    cell = Cell().armed()
    trials, _ = start(cell, home_first=False, out=tmp_path)
    cell.press_start()
    cell.offer("teleop", cell.arm.pose())
    cell.rules.release("teleop", cell.now())
    cell.buttons.append("accept")
    cell.wait(0.1)
    (trial,) = open_dataset(tmp_path).episodes
    assert (trials.successes, trial.assisted, trial.taught_steps.any()) == (0, True, False)
