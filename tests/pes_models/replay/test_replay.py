import math
from dataclasses import replace

import numpy as np
import pytest

from pes_models.errors import InputError
from pes_models.replay.controller import Replay, ReplaySettings
from pes_models.robot.geometry import Pose
from tests.support.replay_runs import (
    FASTER,
    GRASP,
    IDEAL,
    PERIOD_S,
    arm,
    open_loop_errors_m,
    record,
    run,
)
from tests.support.stand_ins.arm import HOME

QUIET = {"noise_m": 0.0, "noise_rad": 0.0}
SETTINGS = ReplaySettings()
STEP_FIELDS = ("stamps_s", "pose", "gripper_width_m", "target", "action")


@pytest.fixture(scope="module")
def source():
    return record(**IDEAL)


def steps_of(episode, steps):
    return replace(episode, **{name: getattr(episode, name)[steps] for name in STEP_FIELDS})


def speeds_m_s(poses, times_s):
    positions = np.array([pose.position for pose in poses])
    return np.linalg.norm(np.diff(positions, axis=0), axis=1) / np.diff(times_s)


def leads_m(result):
    pairs = zip(result.poses, result.commands, strict=True)
    return np.array([pose.distance_m(command.target) for pose, command in pairs])


def assert_complete(result):
    assert result.replay.failure is None
    captures = [command.capture for command in result.commands if command.capture is not None]
    assert captures == list(range(len(result.replay.source)))


def test_a_slow_arm_whose_delay_is_known_stays_within_5_mm(source):
    unknown, known = (run(source, arm(lag_s=0.2), delay_s=delay_s) for delay_s in (0.0, 0.3))
    assert_complete(known)
    assert np.percentile(known.errors_m, 95) <= 0.005 < np.percentile(unknown.errors_m, 95)


@pytest.mark.parametrize("recorded_on", [{}, FASTER, IDEAL], ids=["same", "faster", "ideal"])
def test_a_lagging_noisy_arm_stays_within_5_mm_in_twice_the_time(recorded_on):
    source = record(**recorded_on)
    assert speeds_m_s(map(Pose.from_array, source.pose), source.stamps_s).max() >= 0.25
    for seed in range(3):
        result = run(source, arm(seed=seed))
        assert_complete(result)
        assert np.percentile(result.errors_m, 95) <= 0.005
        assert result.slowdown <= 2
    if recorded_on:
        assert np.percentile(open_loop_errors_m(source, arm()), 95) > 0.03


def test_an_arm_that_reproduces_the_source_takes_one_tick_per_step():
    source = record(**QUIET)
    result = run(source, arm(**QUIET), settle_steps=[15, 90], uneven=False)
    assert [command.capture for command in result.commands] == list(range(len(source)))
    assert result.errors_m.max() < 1e-9


def test_one_that_stops_reproducing_it_halfway_is_led_the_rest_of_the_way():
    robot = arm(**QUIET)
    result = run(
        record(**QUIET),
        robot,
        uneven=False,
        each_tick=lambda now_s: setattr(robot, "sag_m", 0.008 * (now_s > 2.5)),
    )
    assert_complete(result)
    assert result.errors_m[-50:].max() < 0.005


@pytest.mark.parametrize("fault", [{"sag_m": 0.012}, {"friction_m": 0.003}, {"lag_s": 0.2}])
def test_sag_friction_and_more_lag_are_made_up_for(source, fault):
    result = run(source, arm(**fault))
    assert_complete(result)
    assert np.percentile(result.errors_m, 90) < 0.0055


def test_a_start_2_cm_off_converges_before_the_first_frame(source):
    result = run(steps_of(source, slice(20)), arm(start=HOME.moved((0.02, 0, 0), (0, 0, 0.2))))
    assert_complete(result)
    first = next(command for command in result.commands if command.capture == 0)
    assert first.position_error_m <= SETTINGS.settle_tolerance_m
    assert first.rotation_error_rad < 0.03


def test_a_far_start_lifts_first_and_goes_slowly(source):
    start = HOME.moved((0.1, 0.0, -0.01))
    result = run(steps_of(source, slice(1)), arm(start=start, **QUIET), uneven=False)
    assert_complete(result)
    targets = [command.target for command in result.commands]
    assert speeds_m_s(targets, result.times_s).max() <= SETTINGS.approach_speed_m_s + 1e-6
    across = [pose for pose in result.poses if 0.01 < pose.position[0] - HOME.position[0] < 0.09]
    assert min(pose.position[2] for pose in across) > start.position[2] + 0.045


def test_the_arm_is_nearly_at_rest_and_on_the_pose_at_anchor_steps(source):
    anchors = [11, 12, 31]
    result = run(steps_of(source, slice(36)), arm(), settle_steps=anchors)
    assert_complete(result)
    speeds = speeds_m_s(result.poses, result.times_s)
    for tick, command in enumerate(result.commands):
        if command.capture in anchors:
            assert command.position_error_m <= SETTINGS.settle_tolerance_m
            assert speeds[tick - 1] < 0.05


def test_it_waits_for_slow_fingers_before_lifting(source):
    robot = arm(gripper_s=2.0)
    result = run(source, robot)
    assert_complete(result)
    for width_m, command in zip(result.widths_m, result.commands, strict=True):
        if command.capture is not None:
            assert width_m == pytest.approx(source.gripper_width_m[command.capture], abs=0.005)
    assert math.dist(robot.cube.position, HOME.moved((0.05, -0.15, -0.2)).position) < 0.006


@pytest.mark.parametrize("offset_m", [(0.03, 0, 0), (0, -0.03, 0)])
def test_a_cube_misplaced_by_3_cm_is_caught_before_the_lift(source, offset_m):
    result = run(source, arm(cube_offset_m=offset_m))
    assert "grasp is 0 mm wide" in result.replay.failure
    assert "40 mm in the source" in result.replay.failure
    assert result.poses[-1].distance_m(GRASP) < 0.005


def test_an_object_that_slips_out_is_caught(source):
    robot = arm()

    def slip(now_s):
        if robot.holding and robot.true_pose.position[2] > GRASP.position[2] + 0.05:
            robot.cube, robot.holding = None, False

    assert "slipped" in run(source, robot, each_tick=slip).replay.failure


def test_a_gripper_that_does_not_move_times_out(source):
    result = run(source, arm(gripper_s=math.inf))
    assert "gripper did not close within 3 s" in result.replay.failure


def test_a_gripper_that_does_not_open_at_the_start_times_out(source):
    assert "gripper is 20 mm wide" in run(source, arm(open_width_m=0.02)).replay.failure


def test_an_episode_that_starts_with_a_grasp_does_not_drop_it(source):
    robot = arm(start=GRASP)
    robot.command(GRASP, True)
    robot.advance(1.0)
    result = run(steps_of(source, slice(41, 60)), robot)
    assert_complete(result)
    assert all(command.closed for command in result.commands)


def test_a_blocked_arm_fails_without_winding_up_and_stays_put_when_released(source):
    robot = arm(floor_m=0.15)
    result = run(source, robot)
    assert "did not reach step" in result.replay.failure
    assert leads_m(result).max() < SETTINGS.max_lead_m + 0.004
    blocked_at, robot.floor_m = robot.true_pose, -math.inf
    robot.advance(robot.delay_s)
    for tick in range(20):
        command = result.replay.update(100 + tick, robot.pose(), robot.gripper_width_m())
        robot.command(command.target, command.closed)
        robot.advance(PERIOD_S)
        assert command.capture is None
    assert robot.true_pose.distance_m(blocked_at) < 0.004


def test_an_arm_held_for_2_s_goes_on_no_faster_than_the_source(source):
    robot = arm()
    result = run(
        steps_of(source, slice(36)),
        robot,
        each_tick=lambda now_s: setattr(robot, "blocked", 1.0 < now_s < 3.0),
    )
    assert_complete(result)
    assert speeds_m_s(result.poses, result.times_s).max() < 0.27


def test_an_arm_blocked_on_the_way_to_the_start_fails(source):
    result = run(source, arm(start=HOME.moved((0.2, 0, 0)), blocked=True))
    assert "did not reach the start" in result.replay.failure
    assert leads_m(result).max() < SETTINGS.max_lead_m


def test_a_surface_7_mm_too_high_is_followed_and_its_error_reported(source):
    result = run(source, arm(floor_m=GRASP.position[2] + 0.007))
    assert_complete(result)
    assert 0.005 < result.errors_m[40] <= SETTINGS.max_error_m


def test_a_gap_in_the_source_and_flipped_quaternions_are_followed(source):
    gappy = steps_of(source, np.r_[0:10, 14:30])
    gappy.pose[::2, 3:] *= -1
    result = run(gappy, arm())
    assert_complete(result)
    assert max(command.target.angle_rad(HOME) for command in result.commands) < 0.7


@pytest.mark.parametrize(
    ("now_s", "pose", "width_m", "cause"),
    [
        (1.05, HOME.moved((math.nan, 0, 0)), 0.08, "not a valid pose"),
        (1.05, Pose(HOME.position, np.zeros(4)), 0.08, "not a valid pose"),
        (1.05, HOME, math.nan, "not a valid pose"),
        (0.5, HOME, 0.08, "backwards"),
    ],
)
def test_bad_state_stops_it_with_a_valid_target(source, now_s, pose, width_m, cause):
    replay = Replay(source, SETTINGS)
    replay.update(1.0, HOME, 0.08)
    command = replay.update(now_s, pose, width_m)
    assert replay.done
    assert cause in replay.failure
    assert command.capture is None
    assert command.target.is_valid()
    assert command.target.distance_m(HOME) < 0.001


@pytest.mark.parametrize("setting", [{"timeout_s": math.inf}, {"lift_m": 0}, {"max_error_m": 1e-3}])
def test_unusable_settings_are_refused_by_name(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        ReplaySettings(**setting)
