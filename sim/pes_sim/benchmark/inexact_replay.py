"""The paper's replay error: a random horizontal offset on each point of the trajectory."""

from dataclasses import replace

import numpy as np

from pes_models.dataset.episode import Episode
from pes_models.replay.controller import ReplayCommand, ReplaySettings
from pes_models.replay.recording import ReplayRecording
from pes_models.robot.actions import gripper_closes
from pes_models.robot.geometry import Pose
from pes_sim.world import World

MAX_TICKS = 5
"""For reaching one point. With one, the arm's inertia would smooth most of the error away."""
_FINGERS_MOVE_M = 0.001


def point_offsets(source: Episode, error_m: float, seed: int) -> np.ndarray:
    """Offsets (T, 3), uniform on a disc. Zero at the start, and where the gripper moves."""
    rng = np.random.default_rng(seed)
    radius_m = error_m * np.sqrt(rng.random(len(source)))
    angle_rad = rng.uniform(0, 2 * np.pi, len(source))
    moving = np.abs(np.diff(source.gripper_width_m)) > _FINGERS_MOVE_M
    # The fingers answer a command only after a moment, so they may be still at the switch.
    switched = np.diff(source.gripper_commands > 0, prepend=False)
    moving |= switched[:-1] | np.append(False, switched[:-2])
    radius_m[np.append(True, moving) | np.append(moving, False) | switched] = 0.0
    directions = np.stack([np.cos(angle_rad), np.sin(angle_rad), np.zeros(len(source))], axis=1)
    return radius_m[:, None] * directions


def inexact_replay(world: World, source: Episode, error_m: float, seed: int) -> Episode:
    """A replay that visits each offset point in turn. Its log holds the true errors."""
    world.restore(source.scene or {})
    points = source.pose + np.pad(point_offsets(source, error_m, seed), ((0, 0), (0, 4)))
    recording = ReplayRecording(source, world.setup)
    tolerance_m = ReplaySettings().settle_tolerance_m
    closed, ticks = False, 0
    for step, following in enumerate([*points[1:], source.target[-1]]):
        goal = Pose.from_array(following)
        closed = gripper_closes(float(source.gripper_commands[step]), closed)
        seen = world.observe()
        images = dict(zip(world.setup.camera_names, seen.images, strict=True))
        command = ReplayCommand(goal, closed, step, 0.0, 0.0)
        now_s = ticks * world.setup.actions.period_s
        recording.add(command, images, now_s, seen.pose, seen.gripper_width_m)
        for _ in range(MAX_TICKS):
            # Aimed as far beyond the point as the arm is short of it, because the arm trails.
            world.step(goal.moved(goal.position - world.pose().position), closed)
            ticks += 1
            if world.pose().distance_m(goal) <= tolerance_m:
                break
    episode = recording.episode(world.success())
    assert episode
    return episode


def unmeasured(episode: Episode) -> Episode:
    """The replay as a rig that measures nothing would store it: with no error or failure.

    On purpose, this gets it past the anchors' 1 cm guard and the filter for failed replays.
    """
    assert episode.replay
    none = np.zeros(len(episode))
    log = replace(episode.replay, position_error_m=none, rotation_error_rad=none, failure=None)
    return replace(episode, replay=log)
