"""The choice of the few episodes that cover all the others best. It needs no images or torch."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.spatial.distance import cdist

from pes_models.dataset.episode import Episode

WAYPOINTS = 12
NOISE = 0.05
"""The share of an episode's variance that says nothing about its neighbours."""


def covering_order(
    episodes: Sequence[Episode], count: int, done: Collection[int] = ()
) -> list[int]:
    """The indices of up to `count` episodes that best complement `done`, the most useful first.

    The tool's path gives away where the objects were. Each choice is the path that leaves a
    Gaussian process least unsure about all paths: spread out, but no outlier.
    """
    paths = np.array([_waypoints(episode) for episode in episodes])
    squares = cdist(paths, paths, "sqeuclidean")
    covariance = np.exp(-squares / (2 * squares.mean() + 1e-12))
    order = list(done)
    for turn in range(min(len(done) + count, len(episodes))):
        variance = covariance.diagonal() + NOISE
        if turn == len(order):
            gain = (covariance**2).sum(axis=0) / variance
            gain[order] = -1
            order.append(int(gain.argmax()))
        chosen = covariance[order[turn]]
        covariance = covariance - np.outer(chosen, chosen) / variance[order[turn]]
    return order[len(done) :]


def _waypoints(episode: Episode) -> np.ndarray:
    """Positions at equal distances along the path, so that pauses and pace do not count."""
    positions = episode.pose[:, :3]
    moves_m = np.linalg.norm(np.diff(positions, axis=0, prepend=positions[:1]), axis=1)
    travelled_m = np.cumsum(moves_m)
    marks_m = np.linspace(0, travelled_m[-1], WAYPOINTS)
    return np.concatenate([np.interp(marks_m, travelled_m, axis) for axis in positions.T])
