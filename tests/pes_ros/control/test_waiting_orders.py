"""Orders that have to wait: for a Franka's last goal, or for the frame check after arming."""

import pytest

from pes_ros.control.driver_checks.gripper_goals import GOAL_TIMEOUT_S, GripperGoals
from pes_ros.rig.loading import load_rig
from tests.support.cells.cell import Cell
from tests.support.cells.teleop_cell import TeleopCell
from tests.support.stand_ins.arm import HOME


class GraspingCell(Cell):
    """The policy has asked to open while the hand's grasp is under way. `sent` are its goals."""

    def __init__(self):
        self.sent = []
        super().__init__(deadman=True)
        gripper = load_rig("franka_crisp").gripper
        self.hand = GripperGoals(gripper, self.rules.on_gripper_order_dropped)
        self.hand.width_m = 0.08
        self.armed().drive("policy", HOME, 0.1, closed=True)
        self.hand.width_m = 0.04
        self.drive("policy", HOME, 0.1, closed=False)

    def tick(self, *steps):
        super().tick(*steps)
        if self.outputs and self.hand.wants(self.outputs[-1].closed, self.time_s):
            self.sent.append(self.outputs[-1].closed)


@pytest.mark.parametrize(
    "end",
    [
        lambda cell: cell.rules.release("policy", cell.now()),
        lambda cell: cell.offer("teleop", HOME),
        lambda cell: cell.halt("the operator stopped it"),
    ],
    ids=["letting go", "a takeover", "a stop"],
)
def test_an_open_that_waits_for_a_grasp_ends_with_its_source(end):
    cell = GraspingCell()
    end(cell)
    cell.hand.finished(1, succeeded=True, stalled=False)
    cell.wait(0.1)
    assert cell.sent == [True]
    assert cell.gate.closed is None, "a session must not take the fingers for open"


def test_an_open_that_waits_for_a_grasp_is_sent_while_its_source_drives():
    cell = GraspingCell()
    cell.hand.finished(1, succeeded=True, stalled=False)
    cell.drive("policy", HOME, 0.1, closed=False)
    assert cell.sent == [True, False]


def test_an_open_is_not_sent_in_the_tick_in_which_the_grasp_times_out():
    hand, late_s = GraspingCell().hand, GOAL_TIMEOUT_S + 1
    assert hand.overdue(late_s)
    assert not hand.wants(False, late_s)


@pytest.mark.parametrize("request_name", ["home", "jog"])
def test_a_route_does_not_cut_the_frame_check_short(request_name):
    cell = Cell().armed()
    cell.wait(0.1)
    cell.rules.home(cell.now()) if request_name == "home" else cell.rules.jog(0, cell.now())
    cell.wait(0.7)
    assert max(output.pose.distance_m(HOME) for output in cell.outputs) < 1e-9
    cell.arm.true_pose, cell.arm.blocked = HOME.moved((0.02, 0, 0)), True
    cell.wait(0.1)
    assert cell.gate.mode == "disarmed"
    assert "moves another" in cell.gate.reason


def test_a_route_that_waited_for_the_frame_check_is_driven_after_it():
    cell = Cell().armed()
    cell.rules.jog(0, cell.now())
    cell.until(lambda: cell.gate.routes_finished)
    assert max(output.pose.distance_m(HOME) for output in cell.outputs) > 0.019


def test_teleop_does_not_take_over_from_a_route_during_the_frame_check():
    cell = TeleopCell().armed()
    cell.hold(0.05, "deadman")
    cell.request_home()
    cell.hold(0.5, "deadman", x=1)
    assert cell.gate.source == "homing"
    cell.wait(0.7)
    assert cell.gate.source == "teleop"
