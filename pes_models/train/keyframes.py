"""Where the gripper will next close or open: labels that tell an encoder what to look at.

An action says little about where an object is, since far from it the arm just moves at full speed.
The pose in which it is grasped later says all, and every demonstration holds that.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from pes_models.dataset.episode import Episode

KEYFRAME_SIZE = 12
# Metres and radians. What barely varied in the data must not be amplified.
_MIN_STD = (0.02,) * 3 + (0.3,) * 3


def keyframes(episodes: Sequence[Episode], reference_quaternion: np.ndarray) -> np.ndarray:
    """For each step (frames, 12): the next grasp's pose, and then the next release's, standardised.

    The first is NaN while the gripper is closed or no grasp follows, and the second while it is
    open. An episode that ends with a closed gripper has its end for a release.
    """
    reference = Rotation.from_quat(reference_quaternion)
    values = np.concatenate([_of_episode(episode, reference) for episode in episodes])
    for half in np.split(values, 2, axis=1):
        if len(known := half[np.isfinite(half[:, 0])]):
            half[:] = (half - known.mean(axis=0)) / np.maximum(known.std(axis=0), _MIN_STD)
    return values.astype(np.float32)


def _of_episode(episode: Episode, reference: Rotation) -> np.ndarray:
    closed, spec = episode.action[:, 6] > 0, episode.setup.actions
    events = np.append(np.flatnonzero(np.diff(closed)) + 1, len(episode) - 1)
    positions, turns = episode.pose[events, :3], Rotation.from_quat(episode.pose[events, 3:])
    if spec.reference == "measured":
        # The arm is still on its way. Its label tells where to.
        action = episode.action[events].astype(float)
        positions = positions + action[:, :3] * spec.position_scale_m
        turns = Rotation.from_rotvec(action[:, 3:6] * spec.rotation_scale_rad) * turns
    poses = np.hstack([positions, (turns * reference.inv()).as_rotvec()])
    following = np.searchsorted(events[:-1], np.arange(len(episode)), side="right")
    # Where a policy drove, its grasps may be the very mistakes that were corrected.
    taught = episode.taught_steps[events[following]]
    grasps = taught & ~closed & (following < len(events) - 1)
    known = np.column_stack([grasps, taught & closed]).repeat(6, axis=1)
    return np.where(known, np.tile(poses[following], 2), np.nan)
