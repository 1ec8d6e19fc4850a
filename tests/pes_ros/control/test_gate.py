import math
from contextlib import suppress

import numpy as np
import pytest

from pes_models.robot.geometry import Pose
from pes_ros.control.commands import Command, Instant
from pes_ros.control.gate import Gate, Refusal
from tests.support.cells.cell import TICK_S, Cell
from tests.support.graph.rigs import make_rig
from tests.support.stand_ins.arm import HOME, StandInArm

AHEAD = HOME.moved((0.1, 0, 0))


def positions(cell):
    return np.array([output.pose.position for output in cell.outputs])


def test_the_gate_is_silent_until_armed_and_starts_from_the_measured_pose():
    cell = Cell()
    cell.drive("policy", AHEAD, 0.5)
    assert cell.outputs == []
    cell.armed().drive("policy", AHEAD, 0.5)
    assert np.allclose(positions(cell), HOME.position)
    assert cell.outputs[-1].closed is None


@pytest.mark.parametrize("lacking", ["workspace", "home"])
def test_an_untaught_rig_cannot_arm(lacking):
    with pytest.raises(Refusal, match="pes teach"):
        Cell(**{lacking: None}).armed()


def test_it_does_not_arm_outside_the_workspace_or_without_fresh_state():
    with pytest.raises(Refusal, match="10 cm outside"):
        Cell(StandInArm(start=HOME.moved((0.4, 0, 0)), noise_m=0)).armed()
    cell = Cell()
    cell.dead.add("state")
    cell.wait(0.3)
    with pytest.raises(Refusal, match="stale"):
        cell.armed()


def test_a_driver_that_moves_another_link_than_it_reports_disarms_the_gate():
    cell = Cell(StandInArm(sag_m=0.1, noise_m=0)).armed()
    cell.until(lambda: cell.gate.mode == "disarmed", timeout_s=0.2)
    cell.wait(2)
    assert "commanded_to_tool" in cell.gate.reason
    assert np.allclose(positions(cell), HOME.position)


def test_goals_at_the_control_rate_become_an_even_stream():
    cell = Cell().armed()
    for step in range(1, 21):
        cell.drive("policy", HOME.moved((0.005 * step, 0, 0)), 0.05)
    assert np.allclose(np.diff(positions(cell)[-25:, 0]) / TICK_S, 0.1, rtol=0.02)


def test_a_goal_beyond_a_wall_ends_on_the_wall_and_can_slide_along_it():
    cell = Cell().armed()
    cell.drive("policy", HOME.moved((0.1, 5, 0)), 3)
    assert np.allclose(positions(cell)[-1], (0.5, 0.3, 0.3), atol=5e-4)
    cell.drive("policy", HOME.moved((-0.1, 5, 0)), 1.2)
    assert np.allclose(positions(cell)[-1], (0.3, 0.3, 0.3), atol=5e-4)


@pytest.mark.parametrize(
    ("proposal", "cause"),
    [
        ({"pose": Pose(np.array([math.nan, 0, 0.3]), HOME.quaternion)}, "non-finite"),
        ({"pose": Pose(HOME.position, np.zeros(4))}, "non-unit"),
        ({"pose": HOME, "frame": "world"}, "'world'"),
        ({"pose": HOME, "age_s": 2}, "clock"),
        ({"pose": HOME, "age_s": -2}, "clock"),
        ({"pose": HOME, "age_s": math.nan}, "clock"),
    ],
)
def test_a_bad_proposal_stops_the_arm_where_it_is_and_leaves_the_gripper(proposal, cause):
    cell = Cell().armed()
    cell.drive("policy", AHEAD, 0.3, closed=True)
    measured = cell.arm.pose()
    cell.offer("policy", **proposal, closed=False)
    cell.outputs.clear()
    cell.drive("policy", AHEAD, 0.5, closed=False)
    assert (cell.gate.mode, cause in cell.gate.reason) == ("stopped", True)
    assert len(cell.outputs) == 50
    assert np.allclose(positions(cell), measured.position)
    assert all(output.closed is None for output in cell.outputs)
    assert cell.arm.gripper_width_m() < 0.01


def test_late_actions_are_dropped_and_counted_and_then_stop_the_arm():
    cell = Cell().armed()
    for _ in range(6):
        cell.offer("policy", AHEAD, age_s=0.4)
        cell.wait(0.05)
    assert np.allclose(positions(cell), HOME.position)
    assert cell.rules.late_proposals >= 4
    assert "0.40 s after their observation" in cell.gate.reason


@pytest.mark.parametrize("step_s", [-0.5, 0.5])
def test_a_clock_step_stops_the_arm_and_names_the_clock(step_s):
    cell = Cell().armed()
    cell.clock_offset_s += step_s
    cell.tick()
    assert (cell.gate.mode, "clock stepped" in cell.gate.reason) == ("stopped", True)


def test_teleop_takes_over_and_the_policy_does_not_resume_by_itself():
    cell = Cell().armed()
    assert cell.offer("policy", AHEAD)
    assert not cell.offer("replay", AHEAD)
    assert cell.offer("teleop", HOME)
    cell.rules.release("teleop", cell.now())
    assert not cell.offer("policy", AHEAD)
    cell.rules.release("policy", cell.now())
    assert cell.offer("policy", AHEAD)


def test_after_a_stop_even_teleop_needs_arming_and_a_fresh_start():
    cell = Cell().armed()
    cell.offer("teleop", AHEAD)
    cell.halt("the driver halted")
    assert not cell.offer("teleop", AHEAD)
    assert not cell.armed().offer("teleop", AHEAD)
    cell.rules.release("teleop", cell.now())
    assert cell.offer("teleop", HOME)


def test_letting_go_of_the_dead_man_pauses_teleop_but_stops_anything_else():
    for source, mode in (("teleop", "holding"), ("replay", "stopped"), ("policy", "stopped")):
        cell = Cell(deadman=True).armed()
        assert cell.offer(source, AHEAD)
        cell.deadman_held = False
        cell.tick()
        assert cell.gate.mode == mode
        assert not cell.offer(source, AHEAD)
    with pytest.raises(Refusal, match="dead-man"):
        cell.armed().rules.home(cell.now())


def test_a_blocked_arm_faults_and_does_not_lunge_when_released():
    cell = Cell().armed()
    cell.arm.blocked = True
    cell.drive("policy", HOME.moved((0.25, 0, 0)), 2)
    assert "contact" in cell.gate.reason
    cell.arm.blocked = False
    cell.drive("policy", HOME.moved((0.25, 0, 0)), 2)
    assert cell.arm.pose().distance_m(HOME) < 1e-6


@pytest.mark.parametrize("wrench", [(41, 0), (0, 9)])
def test_a_wrench_past_its_limit_stops_the_arm(wrench):
    cell = Cell(arm={"wrench_topic": "wrench"})
    with pytest.raises(Refusal, match="wrench"):
        cell.armed()
    cell.rules.inputs.on_wrench(39, 7, cell.now())
    cell.armed().tick()
    assert cell.gate.mode == "holding"
    cell.rules.inputs.on_wrench(*wrench, cell.now())
    cell.tick()
    assert "contact" in cell.gate.reason


def test_homing_lifts_first_and_goes_slowly():
    low = HOME.moved((0.15, 0.1, -0.2), (0, 0, 0.5))
    cell = Cell(StandInArm(start=low, noise_m=0, noise_rad=0)).armed()
    cell.rules.home(cell.now())
    cell.until(lambda: cell.gate.routes_finished)
    path = positions(cell)
    sideways = np.linalg.norm(path[:, :2] - low.position[:2], axis=1) > 1e-3
    assert path[sideways, 2].min() > HOME.position[2] - 1e-3
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() / TICK_S < 0.06
    assert cell.arm.pose().distance_m(HOME) < 1e-3
    assert cell.arm.pose().angle_rad(HOME) < 1e-2


@pytest.mark.parametrize("short_m", [0.025, 0.06])
def test_blocked_homing_is_a_fault_and_leaves_no_lead(short_m):
    high = HOME.moved((0, 0, 0.1))
    cell = Cell(StandInArm(start=high, noise_m=0, floor_m=HOME.position[2] + short_m)).armed()
    cell.rules.home(cell.now())
    cell.until(lambda: cell.gate.mode != "driving")
    assert (cell.gate.routes_finished, "contact" in cell.gate.reason) == (0, True)
    assert cell.outputs[-1].pose.distance_m(cell.arm.pose()) < 1e-6


def test_a_late_robot_state_is_never_latched():
    cell = Cell().armed()
    cell.drive("policy", AHEAD, 0.5)
    cell.dead.add("state")
    last, now = cell.arm.pose(), cell.now()
    cell.rules.inputs.on_state(HOME, "base_link", now.stamp_s - 0.6, now)
    cell.tick()
    assert "0.60 s late" in cell.gate.reason
    assert cell.outputs[-1].pose.distance_m(last) < 1e-9


@pytest.mark.parametrize("axis", range(3))
def test_a_jog_goes_two_centimetres_along_one_axis_and_back(axis):
    cell = Cell().armed()
    cell.rules.jog(axis, cell.now())
    cell.until(lambda: cell.gate.routes_finished)
    assert np.allclose(np.ptp(positions(cell), axis=0), 0.02 * np.eye(3)[axis], atol=5e-4)
    assert cell.arm.pose().distance_m(HOME) < 1e-3


def hostile_pose(random):
    values = np.concatenate([random.uniform(-0.5, 1.2, 3), random.normal(size=4)])
    values[3:] /= np.linalg.norm(values[3:])
    if random.random() < 0.03:
        values[random.integers(7)] = random.choice([math.nan, math.inf, 1e300, -1e300, 0.0])
    return Pose.from_array(values)


@pytest.mark.parametrize("seed", range(6))
def test_no_sequence_of_commands_takes_the_output_outside_its_limits(seed):
    """The arm here follows perfectly, so that a stop's latch is within the limits too."""
    random = np.random.default_rng(seed)
    box = {"min_m": [0.35, -0.05, 0.25], "max_m": [0.45, 0.05, 0.35]}
    rig = make_rig(workspace=box)
    gate, limits = Gate(rig), rig.limits
    pose, steady_s, offset_s = HOME, 0.0, 1000.0
    velocity, spin, travelled_m = np.zeros(3), np.zeros(3), 0.0
    goal = hostile_pose(random)
    for _ in range(1200):
        dt_s = random.choice([0.01, 0.002, 0.03, 0.0, -0.5, 5.0], p=[0.8, 0.1, 0.085, *[0.005] * 3])
        steady_s += dt_s
        offset_s += random.normal() * (random.random() < 0.003)
        now = Instant(steady_s, steady_s + offset_s)
        gate.inputs.on_state(pose, "base_link", now.stamp_s, now)
        goal = hostile_pose(random) if random.random() < 0.05 else goal
        source = "policy" if random.random() < 0.99 else random.choice(["teleop", "replay"])
        age_s = random.choice([0.0, 0.5, math.nan], p=[0.98, 0.018, 0.002])
        gate.propose(source, Command(goal, True, now.stamp_s - age_s, "base_link"), now)
        output = gate.tick(now)
        if output:
            assert output.pose.is_valid()
            assert rig.workspace.distance_m(output.pose.position) < 1e-8
            step, turn = pose.offset_to(output.pose)
            spent_s = min(max(dt_s, 0.0), 0.05)
            assert np.linalg.norm(step) <= limits.max_speed_m_s * spent_s + 1e-9
            assert np.linalg.norm(turn) <= limits.max_turn_rad_s * spent_s + 1e-9
            if gate.mode == "stopped":
                velocity, spin = np.zeros(3), np.zeros(3)
            elif spent_s:
                change = (
                    np.linalg.norm(step / spent_s - velocity),
                    np.linalg.norm(turn / spent_s - spin),
                )
                assert change[0] <= limits.max_acceleration_m_s2 * spent_s + 1e-6
                assert change[1] <= limits.max_turn_acceleration_rad_s2 * spent_s + 1e-6
            if spent_s:
                velocity, spin = step / spent_s, turn / spent_s
            travelled_m += np.linalg.norm(step)
            pose = output.pose
        if gate.mode in ("stopped", "disarmed") and gate.inputs.fresh_pose(now):
            with suppress(Refusal):
                gate.arm(now)
            gate.release("policy", now)
            goal = hostile_pose(random)
    assert travelled_m > 0.2


def test_a_proposal_from_before_the_arming_does_not_take_the_arm():
    cell = Cell().armed()
    cell.wait(0.02)
    assert not cell.offer("policy", AHEAD, age_s=0.05)
    assert cell.gate.mode == "holding"
    assert cell.offer("policy", AHEAD, age_s=0.01)
