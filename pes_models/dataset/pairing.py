"""The same moments under an old and a new camera, and how far each can be trusted."""

from dataclasses import dataclass

import numpy as np

from pes_models.dataset.episode import Episode
from pes_models.dataset.folder import Dataset
from pes_models.errors import InputError

ERROR_SCALE_M = 0.01
ERROR_SCALE_RAD = 0.1
MAX_ERROR_SCALES = 2.0


@dataclass(frozen=True, eq=False)
class Pair:
    """An episode and its replay. `weights` (T,) run from 1 for an exact frame to 0, dropped."""

    source: Episode
    replay: Episode
    weights: np.ndarray


def frame_weights(episode: Episode) -> np.ndarray:
    """Each frame's weight (T,): a bell curve over its replay error, cut at 2 cm or 0.2 rad."""
    if episode.replay is None:
        return np.ones(len(episode))
    error = np.hypot(
        episode.replay.position_error_m / ERROR_SCALE_M,
        episode.replay.rotation_error_rad / ERROR_SCALE_RAD,
    )
    return np.where(error <= MAX_ERROR_SCALES, np.exp(-(error**2) / 2), 0.0)


def pair_episodes(source: Dataset, replays: Dataset) -> list[Pair]:
    """Every trajectory that both hold with frames worth keeping, in the order of `replays`."""
    source.setup.actions.require_same(replays.setup.actions, str(source.path), str(replays.path))
    recorded = {episode.source_id for episode in source.episodes}
    if recorded.isdisjoint(episode.source_id for episode in replays.episodes):
        raise InputError(
            f"{replays.path} is not a replay of {source.path}: they share no trajectory. "
            f"Make it with `pes replay {source.path}`, or with `pes up replay` on a robot, "
            "or import the same demonstrations with other --cameras."
        )
    sources, pairs = source.by_source(), []
    for name, replay in replays.by_source().items():
        if name in sources and len(sources[name]) == len(replay):
            weights = np.minimum(frame_weights(sources[name]), frame_weights(replay))
            if weights.any():
                pairs.append(Pair(sources[name], replay, weights))
    if not pairs:
        raise InputError(
            f"Every replay in {replays.path} failed, or is more than "
            f"{MAX_ERROR_SCALES * ERROR_SCALE_M * 100:g} cm or "
            f"{MAX_ERROR_SCALES * ERROR_SCALE_RAD:g} rad off throughout. Replay them again."
        )
    return pairs
