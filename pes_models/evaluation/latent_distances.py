"""How near two encoders' outputs lie for the same state, and for states that differ."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics.pairwise import cosine_distances, euclidean_distances


def latent_distances(
    first: Sequence[np.ndarray], second: Sequence[np.ndarray], phases: Sequence[np.ndarray]
) -> dict[str, dict[str, float]]:
    """Mean `cosine` and `l2` distances, from each of two or more episodes' outputs (T, width).

    `phases` (T,) run from 0 to 1 through an episode. A frame of `first` is set against `second`'s:
        paired: same frame.
        same_phase: frame of the next episode that is as far through the task.
        mismatched: frames of the next episode, all of them.
    """
    found: dict[str, list[np.ndarray]] = {"paired": [], "same_phase": [], "mismatched": []}
    for index, outputs in enumerate(first):
        other, frames = (index + 1) % len(first), np.arange(len(outputs))
        across = _all_pairs(outputs, second[other])
        as_far = np.abs(phases[index][:, None] - phases[other]).argmin(axis=1)
        found["paired"].append(_all_pairs(outputs, second[index])[:, frames, frames])
        found["same_phase"].append(across[:, frames, as_far])
        found["mismatched"].append(across.mean(axis=2))
    return {
        name: dict(zip(("cosine", "l2"), np.hstack(parts).mean(axis=1).tolist(), strict=True))
        for name, parts in found.items()
    }


def _all_pairs(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(2, rows, columns): cosine distances, then L2 distances."""
    rows, columns = rows.astype(np.float64), columns.astype(np.float64)
    return np.stack([cosine_distances(rows, columns), euclidean_distances(rows, columns)])
