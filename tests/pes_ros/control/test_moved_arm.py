"""An arm that is let go, moved by hand, loaded, wound or pressed against something."""

import math

import numpy as np
import pytest

from pes_ros.control.gate import Refusal
from tests.pes_ros.control.test_gate import positions
from tests.support.cells.cell import TICK_S, Cell
from tests.support.stand_ins.arm import HOME, StandInArm


def at_rest(stand_in=None, mode="holding", **rig_changes):
    cell = Cell(stand_in, **rig_changes).armed()
    cell.wait(1.1)
    if mode == "stopped":
        cell.halt("emergency stop")
    return cell


def guide(cell, shift_m=(0, 0, 0), turn_rad=(0, 0, 0), seconds=1.0, rest_s=0.0):
    """Gives how far the arm then moves, and turns, once it is let go."""
    cell.arm.blocked, ticks = True, max(round(seconds / TICK_S), 1)
    for _ in range(ticks):
        step = np.divide(shift_m, ticks), np.divide(turn_rad, ticks)
        cell.arm.true_pose = cell.arm.true_pose.moved(*step)
        cell.tick()
    cell.wait(rest_s)
    put, cell.arm.blocked = cell.arm.true_pose, False
    cell.wait(1.2)
    return cell.arm.true_pose.distance_m(put), cell.arm.true_pose.angle_rad(put)


def yaws_rad(cell):
    """Each output's turn about z from home, counted on past half a turn."""
    return np.unwrap([HOME.offset_to(output.pose)[1][2] for output in cell.outputs])


@pytest.mark.parametrize("mode", ["holding", "stopped"])
@pytest.mark.parametrize(
    "motion",
    [
        {"shift_m": (0.06, 0, 0)},
        {"shift_m": (0, 0, -0.03)},
        {"shift_m": (-0.1, 0.1, 0.1)},
        {"shift_m": (0.45, 0, 0)},
        {"shift_m": (0.1, 0, 0), "seconds": 0},
        {"turn_rad": (0.4, 0, 0.4)},
    ],
)
def test_an_arm_that_is_guided_stays_where_it_is_put(mode, motion):
    cell = at_rest(StandInArm(noise_m=0.0005), mode)
    for _ in range(2):
        distance_m, angle_rad = guide(cell, **motion, rest_s=0.4)
        assert (distance_m < 0.005, angle_rad < 0.02) == (True, True)
    assert cell.gate.mode == "stopped"


def test_an_arm_that_slips_from_a_moving_hand_stays_too():
    assert guide(at_rest(), (0.067, 0, 0), seconds=1)[0] < 0.015


def test_a_push_stops_a_source_that_stands_still():
    cell = at_rest()
    cell.drive("teleop", HOME, 0.2)
    cell.arm.blocked, cell.arm.true_pose = True, HOME.moved((0.05, 0, 0))
    cell.drive("teleop", HOME, 0.2)
    assert "pushed away" in cell.gate.reason
    assert guide(cell)[0] < 0.001


@pytest.mark.parametrize("sag_m", [0.012, 0.02, 0.035])
def test_a_load_is_not_followed_down(sag_m):
    cell = at_rest(StandInArm())
    cell.arm.sag_m = sag_m
    cell.wait(3)
    cell.outputs.clear()
    cell.wait(3)
    assert np.allclose(positions(cell), positions(cell)[0])
    assert cell.arm.true_pose.distance_m(HOME) < sag_m + 0.004
    cell.arm.sag_m = 0
    cell.wait(2)
    assert cell.arm.true_pose.distance_m(HOME) < 0.004


def test_a_tool_offset_that_changes_while_armed_is_not_chased(monkeypatch):
    cell = at_rest()
    monkeypatch.setattr(cell.arm, "pose", lambda: cell.arm.true_pose.moved((0.05, 0, 0)))
    cell.wait(4)
    assert cell.arm.true_pose.distance_m(HOME) < 0.002


def test_letting_go_ends_a_turn():
    cell = at_rest()
    cell.arm.blocked = True
    cell.drive("teleop", HOME.moved((0, 0, 0), (0, 0, 0.4)), 0.6)
    cell.rules.release("teleop", cell.now())
    cell.wait(0.15)
    cell.arm.blocked = False
    cell.wait(1)
    assert cell.arm.pose().angle_rad(HOME) < 0.01


def test_a_controller_that_resumes_finds_no_lead_and_no_old_pose():
    cell = at_rest()
    cell.drive("policy", HOME.moved((0.2, 0, 0)), 0.1)
    cell.arm.blocked = True
    cell.dead.add("state")
    cell.drive("policy", HOME.moved((0.2, 0, 0)), 0.5)
    assert "robot state" in cell.gate.reason
    assert cell.outputs[-1].pose.distance_m(cell.arm.true_pose) < 1e-9
    cell.outputs.clear()
    cell.arm.true_pose = moved = HOME.moved((0, 0.1, 0))
    cell.wait(0.5)
    assert cell.outputs == []
    cell.dead.remove("state")
    cell.tick()
    assert cell.outputs[0].pose.distance_m(moved) < 1e-9


def test_the_wrist_stops_at_its_bound_and_crosses_to_the_other_side_by_way_of_home():
    cell = at_rest()
    for step in range(80):
        cell.drive("policy", HOME.moved((0, 0, 0), (0, 0, 0.045 * step)), 0.05)
    assert yaws_rad(cell).max() == pytest.approx(2.0, abs=0.011)
    cell.drive("policy", HOME.moved((0, 0, 0), (0, 0, -1.9)), 4.5)
    assert yaws_rad(cell)[-1] == pytest.approx(-1.9, abs=0.01)
    assert np.abs(yaws_rad(cell)).max() < 2.011


def test_homing_unwinds_a_wrist_that_a_hand_turned_past_half_a_turn():
    cell = at_rest(limits={"homing_turn_rad_s": 1})
    guide(cell, turn_rad=(0, 0, 1.2 * math.pi), seconds=2, rest_s=0.4)
    cell.armed().outputs.clear()
    cell.rules.home(cell.now())
    cell.until(lambda: cell.gate.routes_finished)
    assert yaws_rad(cell)[-1] - yaws_rad(cell)[0] == pytest.approx(-1.2 * math.pi, abs=0.01)


def test_an_arm_that_was_pushed_out_of_the_workspace_can_only_be_driven_back():
    cell = at_rest()
    guide(cell, (0.35, 0, 0), rest_s=0.4)
    outside = cell.armed().arm.true_pose
    cell.drive("teleop", outside.moved((0.05, 0, 0)), 0.5)
    assert cell.arm.true_pose.distance_m(outside) < 1e-6
    cell.drive("teleop", HOME, 2)
    assert cell.arm.true_pose.distance_m(HOME) < 0.002


class PressingCell(Cell):
    """A springy table lies 1 cm below home."""

    def __init__(self, stand_in=None):
        self.extra_n = 0.0
        super().__init__(stand_in, arm={"wrench_topic": "wrench"})

    def tick(self, *steps):
        depth_m = max(0.29 - self.arm.true_pose.position[2], 0)
        self.rules.inputs.on_wrench(2000 * depth_m + self.extra_n, 0, self.now())
        super().tick(*steps)


def pressed():
    cell = PressingCell().armed()
    cell.drive("teleop", HOME.moved((0, 0, -0.1)), 1.5)
    assert "N and" in cell.gate.reason
    cell.armed().rules.release("teleop", cell.now())
    return cell


def test_after_a_force_stop_the_operator_can_back_away_and_the_limit_returns():
    cell = pressed()
    assert not cell.offer("policy", HOME)
    cell.drive("teleop", HOME, 1)
    assert (cell.gate.source, cell.arm.pose().distance_m(HOME) < 0.002) == ("teleop", True)
    cell.extra_n = 41
    cell.tick()
    assert cell.gate.mode == "stopped"


def test_after_a_force_stop_it_cannot_be_pushed_further_or_loaded_more():
    cell = pressed()
    stopped_at = cell.arm.pose()
    cell.drive("teleop", stopped_at.moved((0, 0, -0.01)), 0.5)
    assert "pushes further" in cell.gate.reason
    assert cell.arm.pose().distance_m(stopped_at) < 1e-4
    cell.armed().extra_n = 11
    cell.tick()
    assert cell.gate.mode == "stopped"


def test_a_wrench_that_is_not_a_number_stops_the_arm():
    cell = PressingCell().armed()
    cell.extra_n = math.nan
    cell.tick()
    assert cell.gate.mode == "stopped"


def test_arming_and_pushing_again_and_again_does_not_raise_the_force():
    cell, heights_m = pressed(), []
    for _ in range(5):
        cell.drive("teleop", cell.arm.pose().moved((0, 0, -0.02)), 0.8)
        cell.armed().rules.release("teleop", cell.now())
        heights_m.append(cell.arm.pose().position[2])
    assert heights_m[-1] == pytest.approx(heights_m[1], abs=0.0005)
    cell.drive("teleop", HOME, 1)
    assert cell.arm.pose().distance_m(HOME) < 0.002


def test_a_sagging_arm_does_not_sink_into_the_table_each_time_that_it_is_armed():
    cell = PressingCell(StandInArm(noise_m=0.0, noise_rad=0.0, sag_m=0.006)).armed()
    cell.drive("teleop", HOME.moved((0, 0, -0.1)), 1.5)
    cell.wait(1.0)
    stopped_at = cell.arm.pose()
    for _ in range(3):
        cell.armed().rules.release("teleop", cell.now())
        cell.wait(1.0)
        assert cell.gate.mode == "holding"
        cell.halt("the operator stopped it")
    assert cell.arm.pose().distance_m(stopped_at) < 0.001
    cell.armed().drive("teleop", HOME, 1)
    assert cell.arm.pose().distance_m(HOME) < 0.01


def test_with_checked_frames_a_push_right_after_arming_is_followed_too():
    cell = Cell()
    cell.rules.frames_checked = True
    assert guide(cell.armed(), (0.05, 0, 0), seconds=0.3, rest_s=0.4)[0] < 0.005


def test_presses_that_waited_while_the_gate_was_held_up_move_nothing():
    cell = at_rest()
    cell.time_s += 5
    cell.tick(cell.request_home)
    with pytest.raises(Refusal, match="held up"):
        cell.armed()
    cell.wait(0.3)
    assert all(output.closed is None for output in cell.outputs)
    assert cell.armed().gate.mode == "holding"
