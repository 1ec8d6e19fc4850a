"""Finds the pauses in a demonstration. A policy that learns them stops and never starts again."""

import numpy as np

from pes_models.dataset.episode import Episode

MIN_SPEED_M_S = 0.004
MIN_TURN_RAD_S = 0.02
MAX_GRIPPER_WAIT_S = 2.0
FINGERS_SETTLED_M = 0.001


def active_steps(episode: Episode) -> np.ndarray:
    """A mask (T,) of the steps that move the arm, switch the gripper, or wait for the fingers."""
    spec, action = episode.setup.actions, episode.action
    speed_m_s = np.linalg.norm(action[:, :3], axis=1) * spec.position_scale_m * spec.rate_hz
    turn_rad_s = np.linalg.norm(action[:, 3:6], axis=1) * spec.rotation_scale_rad * spec.rate_hz
    active = (speed_m_s >= MIN_SPEED_M_S) | (turn_rad_s >= MIN_TURN_RAD_S)
    # The gripper counts as open before the first step.
    switches = np.flatnonzero(np.diff(action[:, 6] > 0, prepend=False))
    longest = round(MAX_GRIPPER_WAIT_S * spec.rate_hz)
    for switch, following in zip(switches, [*switches[1:], len(episode)], strict=False):
        widths_m = episode.gripper_width_m[switch : min(following, switch + longest) + 1]
        moving = np.flatnonzero(np.abs(widths_m - widths_m[-1]) > FINGERS_SETTLED_M)
        active[switch : switch + 1 + moving.max(initial=0)] = True
    return active
