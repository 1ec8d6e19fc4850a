"""Moves the simulated arm, and finds the cube in a picture."""

import numpy as np

from pes_sim.experts import expert_command


def red_centre(picture):
    """The cube's (column, row)."""
    red, green, _ = picture.astype(int).transpose(2, 0, 1)
    return np.argwhere(red > green + 40).mean(axis=0)[::-1]


def follow_expert(world, steps):
    for _ in range(steps):
        command = expert_command(world)
        world.step(command.target, command.closed)
    return world.scene()
