"""Each shipped rig and its gate, on a model of its controller with the shipped settings."""

import numpy as np
import pytest

from pes_ros.control.driver_checks.controller_watch import ControllerReport
from tests.support.cells.controller_cell import (
    CONTROLLERS,
    PERIOD_S,
    ControllerCell,
    replay_errors_m,
)
from tests.support.replay_runs import circles, pick_and_place
from tests.support.stand_ins.arm import HOME
from tests.support.stand_ins.controllers import Fzi, shipped, stock

pytestmark = pytest.mark.slow

each_rig = pytest.mark.parametrize("name", CONTROLLERS)


def drive_flat_out(cell, seconds, source="teleop"):
    """Along y and about z, at both speed limits at once. It gives the last target."""
    limits, target = cell.rig.limits, HOME
    for _ in range(round(seconds / PERIOD_S)):
        target = target.moved(
            (0, limits.max_speed_m_s * PERIOD_S, 0), (0, 0, limits.max_turn_rad_s * PERIOD_S)
        )
        cell.step(source, target)
    return target


@each_rig
def test_a_rig_moves_at_its_top_speed_with_no_false_stop(name):
    cell = ControllerCell(name)
    end = drive_flat_out(cell, 1.0)
    (_, before), (_, after) = cell.measured[-21], cell.measured[-1]
    assert after.distance_m(before) / 0.2 == pytest.approx(cell.rig.limits.max_speed_m_s, rel=0.05)
    assert after.angle_rad(before) / 0.2 == pytest.approx(cell.rig.limits.max_turn_rad_s, rel=0.05)
    # It reverses at once, and then the dead-man is let go at full speed.
    for _ in range(15):
        cell.step("teleop", HOME)
    assert cell.gate.mode == "driving", cell.gate.reason
    assert cell.tool.distance_m(end) > 0.1
    cell.deadman_held = False
    cell.wait(1.0)
    at_rest = cell.tool
    cell.wait(1.0)
    assert cell.gate.mode == "holding", cell.gate.reason
    assert cell.tool.distance_m(at_rest) < 0.001


@pytest.mark.parametrize("name", ["ur_servo", "ur_fzi"])
def test_a_ur_with_upstreams_settings_would_stop_for_contact(name):
    cell = ControllerCell(name, stock(name))
    drive_flat_out(cell, 1.0)
    assert (cell.gate.mode, cell.gate.reason[:7]) == ("stopped", "contact")


@each_rig
@pytest.mark.parametrize("path", [lambda: pick_and_place(0.8, 0.25), circles], ids=["pick", "laps"])
def test_a_rig_replays_within_5_mm(name, path):
    assert 0.0005 < np.percentile(replay_errors_m(name, path()), 95) <= 0.005


@each_rig
@pytest.mark.parametrize("driven_s", [0.0, 0.55], ids=["holding", "moving"])
@pytest.mark.parametrize("guided_m", [0.0, 0.1])
def test_the_arm_stays_still_when_its_controller_is_stopped_and_resumed(name, driven_s, guided_m):
    assert_stays_still(ControllerCell(name), driven_s, guided_m)


def test_fzi_stays_still_also_for_a_rig_that_reads_its_own_pose():
    arm = {"pose_topic": "/cartesian_motion_controller/current_pose", "controller_name": None}
    assert_stays_still(ControllerCell("ur_fzi", arm=arm), 0.5, 0.1)


@pytest.mark.parametrize("name", ["ur_servo", "ur_fzi"])
def test_a_stopped_ur_is_sent_nothing_as_its_tcp_may_be_changed(name):
    cell = ControllerCell(name)
    stopped = ControllerReport(states={CONTROLLERS[name]: "active"}, program_running=False)
    assert cell.watch.update(stopped, cell.now) is None
    assert cell.gate.mode == "disarmed"


def test_a_manager_that_falls_silent_stops_the_gate_with_no_lead_left():
    cell = ControllerCell("franka_crisp")
    drive_flat_out(cell, 0.5, "policy")
    cell.watch.update(ControllerReport(problem="it does not answer"), cell.now)
    there = cell.tool
    cell.wait(0.01)
    assert (cell.gate.mode, cell.gate.reason) == ("stopped", "it does not answer")
    assert cell.commanded[-1][1].distance_m(there) < 0.005


def assert_stays_still(cell, driven_s, guided_m):
    target = drive_flat_out(cell, driven_s, "policy")
    cell.model.active = False
    for _ in range(10):
        cell.step("policy", target := target.moved((0, 0.01, 0)))
    assert cell.gate.mode == "disarmed"
    assert f"{CONTROLLERS[cell.name]} is inactive" in cell.gate.reason
    cell.wait(3.0)
    cell.model.at = cell.model.at + np.array([guided_m, 0, 0, 0, 0, guided_m])
    cell.wait(0.2)
    left = cell.tool

    cell.model.active = True
    for _ in range(20):
        cell.step("policy", target)
        assert cell.tool.distance_m(left) < 0.0005
        assert cell.tool.angle_rad(left) < 0.002
    cell.gate.arm(cell.now)
    cell.wait(1.2)
    assert cell.gate.mode == "holding", cell.gate.reason
    assert cell.tool.distance_m(left) < 0.0005


@each_rig
def test_the_jog_finds_the_delay_that_a_rig_states_and_keeps_its_limits(name):
    cell = ControllerCell(name)
    found = cell.measure()
    assert found["keeps_up"]
    assert found["delay_s"] == pytest.approx(cell.rig.arm.command_delay_s, abs=0.01)


@each_rig
def test_the_limits_that_the_jog_gives_a_slow_controller_hold(name):
    found = ControllerCell(name, stock(name)).measure()
    assert not found["keeps_up"]
    cell = ControllerCell(name, stock(name), **found["rig"])
    drive_flat_out(cell, min(0.25 / cell.rig.limits.max_speed_m_s, 6.0))
    assert cell.gate.mode == "driving", cell.gate.reason


@pytest.mark.parametrize("mobility", [0.6, 1.0])
def test_fzis_gains_suit_any_posture(mobility):
    model, heights_m = Fzi(HOME, shipped("ur_fzi"), mobility), []
    model.receive(HOME.moved((0, 0, 0.01)))
    for _ in range(50):
        model.advance(0.01)
        heights_m.append(model.at[2])
    assert 0.0095 < heights_m[-1] <= max(heights_m) < 0.0102
