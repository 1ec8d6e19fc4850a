"""Stamped poses and frames, as latency is measured from them."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from pes_models.errors import InputError

GRID_S = 0.002
_LEVER_M = 0.15
_THUMBNAIL_PX = 48
_SMOOTHING_S = 0.025
_MAX_GAP_S = 0.2
_MIN_JUMP_M, _MAX_SPEED_M_S = 0.05, 2.0
_MAX_SPAN_S = 3600


@dataclass(frozen=True, eq=False)
class Series:
    """A time series: `values` (T, ...) at `stamps_s` (T,)."""

    stamps_s: np.ndarray
    values: np.ndarray

    def ordered(self) -> "Series":
        """By rising stamp, without repeats."""
        stamps_s, first = np.unique(self.stamps_s, return_index=True)
        return Series(stamps_s, self.values[first])


@dataclass(frozen=True, eq=False)
class Clip:
    """One stretch of time: measured and commanded tool poses (T, 7), and thumbnails by camera.

    `poses` may have the gripper's width as an eighth column, since moving fingers show too.
    """

    poses: Series
    commands: Series
    cameras: Mapping[str, Series]

    def from_zero(self) -> "Clip":
        """Stamps since 1970 are too coarse for the tiny steps by which a fit finds its slopes."""

        def rebased(series: Series) -> Series:
            return Series(series.stamps_s - self.poses.stamps_s[0], series.values)

        cameras = {name: rebased(frames) for name, frames in self.cameras.items()}
        return Clip(rebased(self.poses), rebased(self.commands), cameras)


def thumbnail(frame: np.ndarray) -> np.ndarray:
    """A uint8 RGB frame, small and soft enough that its change grows steadily with motion."""
    small = cv2.resize(frame, (_THUMBNAIL_PX, _THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small.astype(np.float32), (0, 0), 1.5)[::2, ::2].copy()


class Track:
    """Poses as a smooth path, with every coordinate in metres. A turn counts by a hand's length."""

    def __init__(self, poses: Series) -> None:
        poses = poses.ordered()
        self._stamps_s = poses.stamps_s
        if not np.ptp(poses.stamps_s) < _MAX_SPAN_S:
            raise InputError("the robot's stamps jump by over an hour. Check its clock.")
        # A simulator's reset is no motion: the arm is in one place, and then in another.
        gaps_s = np.diff(poses.stamps_s)
        steps_m = np.linalg.norm(np.diff(poses.values[:, :3], axis=0), axis=1)
        jumps = steps_m > np.maximum(_MIN_JUMP_M, _MAX_SPEED_M_S * gaps_s)
        self._breaks = np.cumsum([True, *(jumps | (gaps_s > _MAX_GAP_S)), True])
        rotations = Rotation.from_quat(poses.values[:, 3:7])
        turns = (rotations[1:] * rotations[:-1].inv()).as_rotvec()
        turned = np.vstack([np.zeros(3), np.cumsum(turns, axis=0)])
        coordinates = np.hstack([poses.values[:, :3], _LEVER_M * turned, poses.values[:, 7:]])
        self.grid_s = np.arange(self._stamps_s[0], self._stamps_s[-1] + GRID_S, GRID_S)
        even = interpolated(self.grid_s, self._stamps_s, coordinates)
        # Symmetric, so it removes the sensor's noise without adding a delay.
        self.values = gaussian_filter1d(even, _SMOOTHING_S / GRID_S, axis=0, mode="nearest")

    @property
    def travel_m(self) -> float:
        """The path's length, without the slow creep that noise adds."""
        steps_m = np.linalg.norm(np.diff(self.values[:: round(0.2 / GRID_S)], axis=0), axis=1)
        return float(steps_m[steps_m > 0.004].sum())

    def at(self, stamps_s: np.ndarray) -> np.ndarray:
        return interpolated(stamps_s, self.grid_s, self.values)

    def covers(self, starts_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
        """For each interval, whether poses came throughout it, with no gap or jump."""
        first, last = np.searchsorted(self._stamps_s, [starts_s, ends_s])
        return (first > 0) & (self._breaks[first - 1] == self._breaks[last])


def interpolated(at_s: np.ndarray, stamps_s: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Rows of `values` (T, N), interpolated linearly at other times."""
    return np.column_stack([np.interp(at_s, stamps_s, column) for column in values.T])
