import math

import numpy as np
import pytest
from pydantic import ValidationError

from pes_ros.control.teleop.joy import JoyReader
from pes_ros.control.teleop.keyboard import Keyboard
from pes_ros.rig.teleop import Teleop
from tests.support.cells.cell import TICK_S
from tests.support.cells.teleop_cell import TeleopCell
from tests.support.stand_ins.arm import HOME, StandInArm


def ready(stand_in=None, **rig_changes):
    cell = TeleopCell(stand_in, **rig_changes)
    cell.tap("arm")
    cell.until(lambda: not cell.gate.just_armed)
    assert cell.gate.mode == "holding"
    return cell


def pad(**layout):
    reader = JoyReader(Teleop(**layout))
    reader.read([], [])
    return reader


def test_a_gamepad_moves_forward_left_and_up_as_its_sticks_point():
    buttons = [int(index in (9, 11)) for index in range(21)]
    reading = pad(dead_zone=0).read([0.2, 0.1, 0.4, 0.3, -1, -1], buttons)
    np.testing.assert_allclose(reading.sticks, [0.1, 0.2, 0.3, 0, 1, 0.4])
    assert reading.deadman


def test_a_spacemouse_works_while_its_button_array_is_short_or_growing():
    mouse = pad(device="SpaceMouse", dead_zone=0)
    axes = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
    assert not mouse.read(axes, []).deadman
    assert mouse.read(axes[:2], [1]).deadman
    reading = mouse.read(axes, [1, 1, 0, 0, 1])
    np.testing.assert_allclose(reading.sticks, axes)
    assert reading.presses == {"gripper"}
    assert not mouse.read(axes, [1, 1]).presses


def test_motion_rises_from_zero_at_the_edge_of_the_dead_zone():
    sticks = pad(device="spacemouse", dead_zone=0.2).read([0.19, -0.2, 0.6, -1, 7, 0], []).sticks
    np.testing.assert_allclose(sticks, [0, 0, 0.5, -1, 1, 0])


def test_the_rig_amends_a_layout_and_keeps_the_rest():
    reader = pad(axes={"z": {"axis": 5, "scale": -0.5}}, buttons={"deadman": 5, "stop": None})
    reading = reader.read([0, 1, 0, 1, 0, -1], [0, 0, 0, 0, 1, 1])
    np.testing.assert_allclose(reading.sticks, [1, 0, 0.5, 0, 0, 0])
    assert reading.deadman


def test_a_button_with_two_jobs_is_refused():
    with pytest.raises(ValidationError, match="button 4 is both 'deadman' and 'stop'"):
        Teleop(buttons={"deadman": 4})


def test_a_button_that_is_down_from_the_start_does_not_arm():
    assert not JoyReader(Teleop()).read([], [0, 0, 0, 0, 0, 0, 1]).presses


def test_a_full_deflection_moves_at_the_rigs_speed_and_only_under_the_deadman():
    cell = ready(deadman=False)
    cell.hold(1, x=1)
    assert cell.arm.pose().distance_m(HOME) < 1e-9
    cell.hold(1, "deadman", x=1, yaw=0.5)
    cell.hold(1, "deadman")
    translation, rotvec = HOME.offset_to(cell.arm.pose())
    np.testing.assert_allclose([*translation, *rotvec], [0.15, 0, 0, 0, 0, 0.3], atol=1e-3)
    assert cell.gate.source == "teleop"
    cell.hold(0.05)
    assert cell.gate.mode == "holding"


def test_the_deadman_alone_leaves_the_policy_driving_and_a_deflection_takes_over():
    cell = ready()
    cell.hold(0.1, "deadman")
    cell.drive("policy", HOME.moved((0.02, 0, 0)), 0.5, closed=True)
    assert cell.gate.source == "policy"
    cell.hold(0.1, "deadman", z=0.5)
    assert cell.gate.source == "teleop"
    assert not cell.offer("policy", HOME)
    assert cell.gate.closed


def test_the_gripper_button_takes_the_arm_and_toggles_once_per_press():
    cell = ready()
    cell.hold(1, "deadman", "gripper")
    assert (cell.gate.source, cell.gate.closed) == ("teleop", True)
    cell.hold(0.2)
    cell.tap("gripper")
    cell.hold(0.2, "deadman", x=0.2)
    assert cell.gate.closed
    cell.hold(0.2, "deadman", "gripper")
    assert cell.gate.closed is False


def test_clutching_does_not_lower_a_sagging_arm():
    cell = ready(StandInArm(sag_m=0.005, noise_m=0, noise_rad=0))
    for direction in (1, -1) * 3:
        cell.hold(0.2, "deadman", y=0.3 * direction)
        cell.hold(0.5, "deadman")
        cell.hold(0.2)
    assert cell.target_m[2] == pytest.approx(HOME.position[2])


@pytest.mark.parametrize("button", ["accept", "reject"])
def test_a_verdict_lets_go_even_with_the_sticks_deflected(button):
    cell = ready()
    cell.hold(0.3, "deadman", x=0.5)
    cell.hold(0.3, "deadman", button, x=0.5)
    assert cell.gate.mode == "holding"
    assert list(cell.buttons) == [button]


def test_home_works_while_driving_and_ends_when_the_deadman_is_let_go():
    cell = ready()
    cell.hold(0.5, "deadman", x=1)
    cell.hold(0.1, "deadman", "home")
    assert cell.gate.source == "homing"
    cell.hold(0.1)
    assert cell.gate.mode == "stopped"


def test_after_contact_and_rearming_it_waits_for_the_sticks_and_starts_from_the_arm():
    cell = ready()
    cell.arm.blocked = True
    cell.hold(1.5, "deadman", x=1)
    assert cell.gate.reason.startswith("contact")
    cell.arm.blocked = False
    cell.hold(1, "deadman", "arm", x=1)
    assert cell.gate.mode == "holding"
    assert math.dist(cell.target_m, HOME.position) < 1e-6
    cell.hold(0.1, "deadman")
    cell.hold(0.2, "deadman", z=1)
    assert cell.target_m[0] == pytest.approx(HOME.position[0])
    assert cell.target_m[2] > HOME.position[2] + 0.01


def test_the_sticks_wait_until_the_gate_has_seen_that_arming_moved_nothing():
    cell = TeleopCell()
    cell.tap("arm")
    cell.hold(0.5, "deadman", x=1)
    assert cell.gate.mode == "holding"
    cell.wait(0.6)
    assert cell.gate.source == "teleop"


def test_stop_outranks_every_other_button():
    cell = ready()
    cell.hold(0.3, "deadman", x=1)
    cell.hold(0.3, "deadman", "stop", "arm", x=1)
    assert cell.gate.mode == "stopped"


def test_a_nan_counts_as_letting_go():
    cell = ready()
    cell.hold(0.3, "deadman", x=1)
    cell.joy[0][0] = math.nan
    cell.wait(0.1)
    assert cell.gate.mode == "holding"
    assert all(output.pose.is_valid() for output in cell.outputs)


@pytest.mark.parametrize("deadman", [True, False])
def test_an_unplugged_device_stops_the_arm(deadman):
    cell = ready(deadman=deadman)
    cell.hold(0.3, "deadman", x=1)
    cell.joy = None
    assert cell.until(lambda: cell.gate.mode == "stopped") <= 0.26
    assert "joy" in cell.gate.reason


def hold_key(cell, key, seconds, then_s=1.0):
    """As a terminal sends it. Returns the gate's status at each tick."""
    keyboard, statuses = Keyboard(), []
    for tick in range(round((seconds + then_s) / TICK_S)):
        if tick == 0 or (0.5 <= tick * TICK_S < seconds and tick % 4 == 0):
            keyboard.type(key, cell.time_s)
        cell.teleop.on_joy(*keyboard.joy(cell.time_s), cell.time_s, keyboard=True)
        cell.tick()
        statuses.append(cell.gate)
    return statuses


def at_the_keyboard(**rig_changes):
    cell = TeleopCell(**{"teleop": {"device": "keyboard"}} | rig_changes)
    cell.joy = None
    hold_key(cell, "?", 0)
    hold_key(cell, "m", 0)
    return cell


def test_a_tapped_key_nudges_and_a_held_one_moves_until_just_after_its_release():
    cell = at_the_keyboard()
    hold_key(cell, "w", 0)
    assert 0.01 < cell.target_m[0] - HOME.position[0] <= 0.031
    hold_key(cell, "f", 1.5)
    assert 0.15 < HOME.position[2] - cell.target_m[2] <= 0.2
    assert cell.gate.mode == "holding"


def test_a_held_space_bar_is_one_unbroken_deadman_and_a_tap_is_none():
    cell = at_the_keyboard()
    assert not any(status.deadman_ok for status in hold_key(cell, " ", 0))
    held = np.flatnonzero([status.deadman_ok for status in hold_key(cell, " ", 2)])
    assert (np.diff(held) == 1).all()
    assert 1.9 < held[-1] * TICK_S <= 2.15


def test_held_keys_act_once_and_an_unknown_key_stops():
    cell = at_the_keyboard()
    hold_key(cell, "g", 2)
    assert cell.gate.closed
    hold_key(cell, "y", 2)
    assert list(cell.buttons) == ["accept"]
    assert hold_key(cell, "h", 1, then_s=0)[-1].source == "homing"
    hold_key(cell, "W", 0)
    assert cell.gate.reason == "the operator stopped it"


def test_beside_a_gamepad_the_keyboard_presses_buttons_but_is_no_deadman():
    cell = at_the_keyboard(teleop={"device": "gamepad"})
    assert cell.gate.mode == "holding"
    statuses = hold_key(cell, "w", 1) + hold_key(cell, " ", 1)
    assert not any(status.deadman_ok or status.source for status in statuses)


def test_a_gripper_press_that_could_not_be_used_does_not_open_it_later():
    cell = ready()
    cell.hold(1, "deadman", "gripper")
    cell.hold(0.1, "deadman", "reject", x=1)
    cell.hold(3, "deadman", "gripper", x=1)
    cell.hold(0.5, "deadman")
    assert cell.gate.closed


def test_a_spacemouse_that_is_lost_while_held_is_no_deadman_until_it_is_pressed_anew():
    cell = TeleopCell(teleop={"device": "spacemouse"}).armed()

    def supervise(seconds, trembles):
        for step in range(round(seconds / 0.05)):
            cell.joy = ([0.01 * (step % 2) * trembles] + [0.0] * 5, [1, 0])
            cell.wait(0.02)
            cell.drive("policy", HOME, 0.05)

    supervise(1.5, trembles=True)
    assert cell.gate.source == "policy"
    supervise(1, trembles=False)
    assert (cell.gate.mode, "may be stuck" in cell.gate.reason) == ("stopped", True)
    supervise(0.2, trembles=True)
    assert not cell.gate.deadman_ok
    cell.hold(0.05)
    cell.hold(0.05, "deadman")
    assert cell.gate.deadman_ok


def test_a_gamepad_that_comes_back_with_its_old_buttons_is_no_deadman():
    cell = ready()
    cell.hold(0.3, "deadman", x=1)
    cell.joy = None
    cell.wait(2)
    cell.hold(0.3, "deadman")
    assert not cell.gate.deadman_ok
    assert "deadzone:=0.0" in cell.gate.reason
