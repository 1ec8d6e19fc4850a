"""Records a pick and place on one stand-in arm, and replays it on another."""

from dataclasses import dataclass, field

import numpy as np

from pes_models.dataset.episode import Episode, Setup
from pes_models.replay.controller import Replay, ReplaySettings
from tests.support.stand_ins.arm import HOME, Cube, StandInArm

SETUP = Setup("pick", ())
PERIOD_S = SETUP.actions.period_s
GRASP = HOME.moved((0.1, 0.1, -0.2), (0.0, 0.0, 0.6))
IDEAL = {"delay_s": 0.0, "lag_s": 0.0, "noise_m": 0.0, "noise_rad": 0.0, "gripper_s": 0.1}
FASTER = {"delay_s": 0.02, "lag_s": 0.04, "gripper_s": 0.3}


def arm(cube_offset_m=(0.0, 0.0, 0.0), **options):
    return StandInArm(cube=Cube(GRASP.position + cube_offset_m), **options)


def pick_and_place(grip_s, speed_m_s=0.27):
    """Minimum-jerk moves that each peak at `speed_m_s`, with a pause only for the fingers."""
    above, place = GRASP.moved((0, 0, 0.1)), HOME.moved((0.05, -0.15, -0.2))
    pose = HOME
    for goal, closed in [
        (above, False),
        (GRASP, False),
        (GRASP, True),
        (above, True),
        (place.moved((0, 0, 0.1)), True),
        (place, True),
        (place, False),
        (HOME, False),
    ]:
        translation, turn = pose.offset_to(goal)
        seconds = 1.875 * pose.distance_m(goal) / speed_m_s or grip_s
        for t in np.linspace(0, 1, round(seconds / PERIOD_S) + 1)[1:]:
            share = t**3 * (10 - 15 * t + 6 * t**2)
            yield pose.moved(share * translation, share * turn), closed
        pose = goal


def circles(radius_m=0.08, speed_m_s=0.25):
    """Two laps at full speed throughout, from a standing start."""
    for angle in np.arange(0, 4 * np.pi, speed_m_s * PERIOD_S / radius_m):
        yield HOME.moved(radius_m * np.array([np.cos(angle) - 1, np.sin(angle), 0])), False


def record(commands=None, **options):
    robot, rows, last = arm(**{"seed": 1000, **options}), [], HOME
    for target, closed in commands or pick_and_place(robot.gripper_s + robot.delay_s + 0.1):
        pose = robot.pose()
        action = SETUP.actions.action(target, closed, pose, last)
        rows.append((pose.as_array(), robot.gripper_width_m(), target.as_array(), action))
        robot.command(target, closed)
        robot.advance(PERIOD_S)
        last = target
    columns = map(np.array, zip(*rows, strict=True))
    return Episode(SETUP, {}, np.arange(len(rows)) * PERIOD_S, *columns, success=True)


@dataclass
class Run:
    replay: Replay
    times_s: list = field(default_factory=list)
    poses: list = field(default_factory=list)
    widths_m: list = field(default_factory=list)
    commands: list = field(default_factory=list)

    @property
    def errors_m(self):
        return np.array([c.position_error_m for c in self.commands if c.capture is not None])

    @property
    def slowdown(self):
        return self.times_s[-1] / self.replay.source.stamps_s[-1]


def ticks(seed, uneven):
    """The gaps between ticks: with 5 ms of jitter, and 2% of ticks missed, if `uneven`."""
    random, late_s = np.random.default_rng(seed), 0.0
    while True:
        was_late_s, late_s = late_s, random.uniform(-0.005, 0.005) * uneven
        yield PERIOD_S * (1 + (uneven and random.random() < 0.02)) + late_s - was_late_s


def run(source, robot, settle_steps=(), uneven=True, each_tick=None, delay_s=0.0, **settings):
    result, now_s = Run(Replay(source, ReplaySettings(**settings), settle_steps, delay_s)), 0.0
    for dt_s in ticks(robot.seed, uneven):
        if each_tick:
            each_tick(now_s)
        command = result.replay.update(now_s, robot.pose(), robot.gripper_width_m())
        result.times_s.append(now_s)
        result.poses.append(robot.true_pose)
        result.widths_m.append(robot.gripper_width_m())
        result.commands.append(command)
        robot.command(command.target, command.closed)
        if result.replay.done:
            return result
        robot.advance(dt_s)
        now_s += dt_s
        assert now_s < 120, "The replay never ends."
    raise AssertionError


def open_loop_errors_m(source, robot, column="target"):
    """The errors when the source's targets, or poses, are sent one per tick with no feedback."""
    errors = []
    for pose, target, dt_s in zip(
        source.pose, getattr(source, column), ticks(robot.seed, True), strict=False
    ):
        errors.append(np.linalg.norm(robot.pose().position - pose[:3]))
        robot.command(HOME.from_array(target), False)
        robot.advance(dt_s)
    return np.array(errors)
