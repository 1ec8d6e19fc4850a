"""A description of each step that is the same under every camera, for encoders to agree on.

Encoders that are trained apart settle on different things to report, and a linear map then
explains only part of one by the other. The tool's path gives away where the objects are, and a
replay shares it with its source. So each encoder is also asked for the similarities that these
landmarks have to the anchors' own.
"""

from collections.abc import Sequence

import numpy as np

from pes_models.dataset.episode import Episode

MIN_EPISODES = 10
MIN_SPREAD_M = 0.03


def has_two_places(episodes: Sequence[Episode]) -> bool:
    """Whether the place of the grasp and that of the end both vary, and apart from each other.

    Only then are landmarks used. With one place, they differ mostly in their distance from the
    mean, which a cosine drops, and the policy loses precision.
    """
    grasps, ends = [], []
    for episode in episodes:
        closings = np.flatnonzero(np.diff((episode.action[:, 6] > 0).astype(int)) > 0)
        if len(closings):
            grasps.append(episode.pose[closings[-1] + 1, :3])
            ends.append(episode.pose[-1, :3])
    if len(grasps) < max(MIN_EPISODES, len(episodes) / 2):
        return False
    known = np.column_stack([grasps, np.ones(len(grasps))])
    unexplained = ends - known @ np.linalg.lstsq(known, ends, rcond=None)[0]
    spreads_m = np.std(grasps, axis=0).max(), unexplained.std(axis=0).max()
    return bool(min(spreads_m) > MIN_SPREAD_M)


def landmarks(episode: Episode) -> np.ndarray:
    """Each step's landmarks (T, 10) in metres: the tool, its next grasp, its end, its opening."""
    positions, steps = episode.pose[:, :3], np.arange(len(episode))
    closed = np.flatnonzero(episode.action[:, 6] > 0)
    # While it holds something, that is at the tool. After the last release, it stays there.
    upcoming = np.searchsorted(closed, steps).clip(max=len(closed) - 1)
    grasps = closed[upcoming] if len(closed) else steps
    ends = np.broadcast_to(positions[-1], positions.shape)
    return np.column_stack([positions, positions[grasps], ends, episode.gripper_width_m])


def unit_landmarks(values: np.ndarray, anchor_frames: np.ndarray) -> np.ndarray:
    """Landmarks (frames, 10) about the anchors' mean, at unit length, as embeddings are."""
    centred = values - values[anchor_frames].mean(axis=0)
    return (centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-9)).astype(np.float32)
