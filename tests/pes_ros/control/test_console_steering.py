"""A browser steers a simulated arm, and is never the dead-man of a real one."""

from dataclasses import replace

import numpy as np
import pytest

from pes_ros.rig.teleop import Teleop
from tests.support.cells.teleop_cell import TeleopCell
from tests.support.stand_ins.operator import joy

LAYOUT = Teleop(device="keyboard")
REHEARSAL = {"simulated": True, "sim": {"operator": True}}


def ready(**rig_changes):
    cell = TeleopCell(**rig_changes)
    cell.tap("arm")
    cell.until(lambda: not cell.gate.just_armed)
    return cell


def browse(cell, seconds, *buttons, **sticks):
    """How far the target moves while a browser holds these."""
    before_m = cell.target_m
    for _ in range(round(seconds / 0.05)):
        cell.teleop.on_console(*joy(LAYOUT, *buttons, **sticks), cell.time_s)
        cell.wait(0.05)
    return cell.target_m - before_m


@pytest.mark.parametrize("device", ["gamepad", "keyboard"])
@pytest.mark.parametrize("deadman", [True, False])
def test_a_real_arm_ignores_a_browser(device, deadman):
    cell = ready(teleop={"device": device}, deadman=deadman)
    assert not browse(cell, 1, "deadman", "gripper", x=1).any()
    assert (cell.gate.mode, cell.gate.closed) == ("holding", None)
    assert cell.gate.deadman_ok != deadman


def test_a_rehearsal_follows_a_browser_beside_an_idle_device_until_it_lets_go():
    cell = ready(**REHEARSAL)
    assert browse(cell, 0.5, "deadman", x=1)[0] > 0.04
    assert cell.gate.deadman_ok
    browse(cell, 0.05)
    assert (cell.gate.mode, cell.gate.deadman_ok) == ("holding", False)


def test_a_rehearsal_that_hears_a_real_gate_lets_go_for_good():
    cell = ready(**REHEARSAL)
    browse(cell, 0.5, "deadman", x=1)
    cell.teleop.on_gate(replace(cell.gate, simulated=False))
    assert not cell.gate.deadman_ok
    browse(cell, 0.1)
    assert not browse(cell, 0.5, "deadman", x=1).any()


def test_a_browser_takes_nothing_from_a_device_that_steers():
    cell = ready(**REHEARSAL)
    cell.hold(0.2, "deadman", y=1)
    moved_m = browse(cell, 0.3, "deadman", x=1) + browse(cell, 0.3)
    np.testing.assert_allclose(moved_m[0], 0, atol=1e-6)
    assert moved_m[1] > 0.07


def test_a_browser_that_falls_silent_stops_the_arm():
    cell = ready(**REHEARSAL)
    browse(cell, 0.5, "deadman", x=1)
    cell.wait(0.3)
    assert cell.gate.mode == "stopped"


def test_a_key_held_through_a_stop_moves_nothing_once_armed_again():
    cell = ready(**REHEARSAL)
    browse(cell, 0.3, "deadman", x=1)
    cell.halt("the operator stopped it")
    browse(cell, 0.3, "deadman", x=1)
    cell.rules.arm(cell.now())
    browse(cell, 0.5, "deadman", x=1)
    assert cell.gate.mode == "holding"
