"""Which episodes training holds out: those that their source marked, or else a random few."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pes_models.dataset.episode import Episode
from pes_models.errors import InputError

HELD_OUT = "held_out"
"""The extra (T,), all True, that marks an episode of a valid split."""
HELD_OUT_SHARE = 0.05


def is_held_out(episode: Episode) -> bool:
    return HELD_OUT in episode.extras


def with_split(episode: Episode, held_out: bool) -> Episode:
    extras = {name: values for name, values in episode.extras.items() if name != HELD_OUT}
    if held_out:
        extras[HELD_OUT] = np.ones(len(episode), dtype=bool)
    return replace(episode, extras=extras)


def split_episodes(episodes: Sequence[Episode], seed: int) -> tuple[list[int], list[int]]:
    """The positions of the episodes to train on, and of those to hold out."""
    marked = [index for index, episode in enumerate(episodes) if is_held_out(episode)]
    if len(marked) == len(episodes):
        raise InputError("Every episode is in the valid split. Import some that are not.")
    if marked:
        return sorted({*range(len(episodes))} - {*marked}), marked
    count = min(max(1, round(HELD_OUT_SHARE * len(episodes))), len(episodes) - 1)
    order = np.random.default_rng(seed).permutation(len(episodes)).tolist()
    return order[count:], order[:count]
