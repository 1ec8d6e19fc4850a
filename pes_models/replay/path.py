"""A recorded trajectory as a curve that a target can slide along."""

import numpy as np
from scipy.signal import savgol_filter

from pes_models.robot.geometry import Pose, clip_norm

SMOOTHING_STEPS = 7
MAX_SMOOTHING_M = 0.002
"""Smoothing moves no point farther, so that sharp corners and gaps stay where they were."""


class ReferencePath:
    """Poses (T, 7) as points in metres, so that one distance covers position and rotation.

    A point is a position and a scaled quaternion: a turn of 1 rad counts as `radius_m`. A phase is
    a step number with a fraction.

    Attributes:
        points: (T, 7) smoothed, because sensor noise should not be commanded.
        strides: (T, 7) the motion per step at each point.
    """

    def __init__(self, poses: np.ndarray, radius_m: float) -> None:
        self._scale = 2 * radius_m
        quaternions = poses[:, 3:].astype(np.float64)
        flips = np.sum(quaternions[1:] * quaternions[:-1], axis=1) < 0
        quaternions[1:] *= np.cumprod(np.where(flips, -1.0, 1.0))[:, None]
        self.recorded = np.hstack([poses[:, :3], quaternions * self._scale])
        self.points = self.recorded
        if len(poses) >= SMOOTHING_STEPS:
            offsets = savgol_filter(self.recorded, SMOOTHING_STEPS, 2, axis=0) - self.recorded
            self.points = self.recorded + [clip_norm(one, MAX_SMOOTHING_M) for one in offsets]
        self.strides = np.gradient(self.points, axis=0) if len(poses) > 1 else np.zeros((1, 7))

    def point(self, pose: Pose, step: int) -> np.ndarray:
        """`pose` as a point, with whichever of q and -q is nearer to the path at `step`."""
        sign = 1.0 if pose.quaternion @ self.points[step, 3:] >= 0 else -1.0
        return np.concatenate([pose.position, pose.quaternion * sign * self._scale])

    def pose(self, point: np.ndarray) -> Pose:
        return Pose(point[:3], point[3:] / np.linalg.norm(point[3:]))

    def at(self, phase: float) -> np.ndarray:
        step = int(phase)
        following = self.points[min(step + 1, len(self.points) - 1)]
        return self.points[step] + (phase - step) * (following - self.points[step])

    def offset(self, point: np.ndarray, first: float, last: float) -> np.ndarray:
        """The vector from `point` to the nearest point of the path between two phases."""
        phases = [first, *range(int(first) + 1, int(last) + 1), last]
        corners = np.array([self.at(phase) for phase in phases]) - point
        starts, edges = corners[:-1], np.diff(corners, axis=0)
        share = -np.sum(starts * edges, axis=1) / (np.sum(edges**2, axis=1) + 1e-18)
        offsets = starts + np.clip(share, 0.0, 1.0)[:, None] * edges
        return offsets[np.argmin(np.sum(offsets**2, axis=1))]
