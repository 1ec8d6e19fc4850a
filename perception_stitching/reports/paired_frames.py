"""The moments at which two encoders are compared."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pes_models.anchors.anchor_set import AnchorSet
from pes_models.dataset.pairing import Pair
from pes_models.errors import InputError

MAX_FRAMES_PER_EPISODE = 60


@dataclass(frozen=True, eq=False)
class PairedFrames:
    """Some steps of an episode and its replay."""

    pair: Pair
    steps: np.ndarray

    @property
    def phases(self) -> np.ndarray:
        """How far through the episode each step lies, from 0 to 1."""
        return self.steps / max(len(self.pair.source) - 1, 1)

    def images(self, side: int, camera: str) -> np.ndarray:
        """Side 0 is the first dataset, and 1 the second."""
        return (self.pair.source, self.pair.replay)[side].images[camera][self.steps]


def choose_frames(
    pairs: Sequence[Pair], episodes: int, anchors: AnchorSet | None
) -> list[PairedFrames]:
    """Evenly spread frames, without badly replayed ones or the anchors that alignment fits."""
    anchor_steps = anchors.steps_by_episode() if anchors else {}
    chosen = []
    for pair in pairs:
        steps = np.flatnonzero(pair.weights)
        steps = steps[~np.isin(steps, anchor_steps.get(pair.source.source_id, []))]
        if len(steps):
            chosen.append(PairedFrames(pair, steps[spread(len(steps), MAX_FRAMES_PER_EPISODE)]))
    if min(len(chosen), episodes) < 2:
        raise InputError(
            f"The baselines set one episode against another, but {episodes} were asked for and "
            f"{len(chosen)} have well replayed frames that are no anchors. Use at least 2."
        )
    return [chosen[index] for index in spread(len(chosen), episodes)]


def spread(length: int, most: int) -> np.ndarray:
    """Up to `most` different indices, from the first to the last."""
    return np.linspace(0, length - 1, min(length, most)).round().astype(int)
