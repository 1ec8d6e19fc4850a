"""Numbered placements. Training takes the even numbers and evaluation the odd ones."""

import math
from collections.abc import Sequence

import numpy as np

from pes_models.errors import InputError

SPREAD = (0.08, 0.08, 0.3)
"""How far either way an object may start from the centre: x and y in metres, yaw in radians."""
CLUTTER_RADIUS_M = 0.05
_PER_SEED = 1_000_000


def training_placement(seed: int, index: int) -> int:
    """The number of a placement that demonstrations may use."""
    if seed < 0:
        raise InputError(f"The seed is {seed}. Use 0 or more.")
    return 2 * (seed * _PER_SEED + index)


def unseen_placement(seed: int, index: int) -> int:
    """A placement that `training_placement` gives for no seed and no index."""
    return training_placement(seed, index) + 1


def scatter(
    rng: np.random.Generator, radii_m: Sequence[float], spread: Sequence[float] = SPREAD
) -> np.ndarray:
    """(x, y, yaw) about the centre for each of N objects, (N, 3), with no overlap."""
    bounds = np.array(spread)
    while True:
        spots = rng.uniform(-bounds, bounds, (len(radii_m), 3))
        if all(
            math.dist(spots[i, :2], spots[j, :2]) > radii_m[i] + radii_m[j]
            for i in range(len(spots))
            for j in range(i)
        ):
            return spots


def scatter_aside(rng: np.random.Generator, count: int) -> np.ndarray:
    """The same for clutter: half of it on each side, just clear of a hand that works in SPREAD."""
    sides = [
        scatter(rng, [CLUTTER_RADIUS_M] * number, (0.22, 0.04, math.pi)) + np.array([-0.05, y, 0])
        for number, y in ((count // 2, 0.26), (count - count // 2, -0.26))
    ]
    return rng.permutation(np.concatenate(sides))
