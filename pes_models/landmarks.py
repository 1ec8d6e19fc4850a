"""A description of each step that is the same under every camera, for encoders to agree on.

Encoders that are trained apart settle on different things to report, and a linear map then
explains only part of one by the other. The tool's path gives away where the objects are, and a
replay shares it with its source. So each encoder is also asked for the similarities that these
landmarks have to the anchors' own.
"""

import numpy as np

from pes_models.episode import Episode


def landmarks(episode: Episode) -> np.ndarray:
    """(T, 10) in metres: the tool, where it next grasps, where it ends, and its opening."""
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
