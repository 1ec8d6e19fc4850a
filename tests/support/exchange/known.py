"""Three short episodes whose every value is known. It needs only NumPy, for other_tools.py."""

import numpy as np

EPISODES, STEPS, RATE_HZ = 3, 6, 10
HEIGHT, WIDTH = 64, 96
CAMERAS = ("front", "side")
TURN_RAD = 0.02


def frames(episode, camera):
    """(STEPS, HEIGHT, WIDTH, 3). The top's colour tells the step, and the bottom's the episode."""
    video = np.empty((STEPS, HEIGHT, WIDTH, 3), np.uint8)
    for step in range(STEPS):
        video[step, : HEIGHT // 2] = (30 + 35 * step, 60, 200 - 120 * CAMERAS.index(camera))
        video[step, HEIGHT // 2 :] = (40, 50 + 70 * episode, 90)
    return video


def poses(episode, lead=0):
    """(STEPS, 7), `lead` steps on: pointing down, moving along x and turning about z."""
    steps = np.arange(STEPS) + lead
    half, zero = TURN_RAD * steps / 2, np.zeros(STEPS)
    position = [0.4 + 0.01 * steps, zero + 0.05 * episode, 0.3 - 0.02 * steps]
    return np.column_stack([*position, np.cos(half), np.sin(half), zero, zero])


CLOSED = np.arange(STEPS) >= 3
WIDTH_M = np.array([0.08, 0.08, 0.08, 0.08, 0.06, 0.04])
LABELS = np.column_stack([np.tile([0.2, 0, -0.4, 0, 0, 0.04], (STEPS, 1)), 2.0 * CLOSED - 1])
"""What takes each pose to the next, at the default scale."""
