"""A live camera with depth, and what one of its frames says about the old view."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from pes_calibration.restore.redraw.depth_cleaning import Depth, cleaned
from pes_calibration.restore.redraw.optics import Grid, Landing, Link, resized
from pes_calibration.restore.redraw.plate import ColorRange, Plate
from pes_calibration.restore.snapshot import CameraSnapshot
from pes_models.robot.frame import Frame

_NOISE = 0.011
"""In disparity: about twice a RealSense's noise."""
_MISPLACED_M = 0.005
"""What the error of a camera's pose adds to that."""
_GAIN_RANGE = (0.4, 2.5)


class Sight(NamedTuple):
    """A cleaned frame."""

    color: np.ndarray
    depth: Depth


class Verdict(NamedTuple):
    """What a frame says of each pixel of the plate.

    Attributes:
        color: What it shows there, in the old camera's colours.
        seen: The pixel is in its view, and nothing hides it.
        changed: It is seen, in another colour.
        gone: It sees through the pixel, so the scenery is no longer there.
    """

    color: np.ndarray
    seen: np.ndarray
    changed: np.ndarray
    gone: np.ndarray


def tolerance(disparity: np.ndarray) -> np.ndarray:
    """By how much two disparities of the same surface may differ."""
    return _NOISE + _MISPLACED_M * disparity * disparity


class Source:
    """`snapshot` is what the camera saw when it was located at `old_from_own` (4, 4).

    `aside_deg` is the angle between its line of sight to the plate's work and the old camera's.
    """

    def __init__(
        self,
        snapshot: CameraSnapshot,
        old_from_own: np.ndarray,
        grid: Grid,
        old: Grid,
        plate: Plate,
    ) -> None:
        self.grid, self._old_size = grid, old.size
        self.to_old = Link(self.grid, old, old_from_own)
        self.from_old = Link(old, self.grid, np.linalg.inv(old_from_own))
        x, y, z = old_from_own[:3, 3]
        self.aside_deg = math.degrees(math.atan2(math.hypot(x, y), plate.work_m - z))
        self._scenery = self.from_old(plate.disparity)
        self._in_view = self._scenery.inside & self._scenery.read(self.grid.has_ray)
        # OpenCV's remap is slow beyond the picture's border, where nothing is seen anyway.
        column, row = (
            (one * self._in_view).reshape(old.size)
            for one in (self._scenery.column, self._scenery.row)
        )
        self._maps = cv2.convertMaps(column, row, cv2.CV_16SC2)
        margin = tolerance(self._scenery.disparity)
        self._hiding = self._scenery.disparity + margin
        self._behind = self._scenery.disparity - 2 * margin
        self._usual = ColorRange(plate.color)
        self._gain = np.ones_like(plate.color, np.float32)
        self.at_first = self.look(Frame(snapshot.color, snapshot.depth_mm))
        self._gain, self.mean_gain = _gains(plate, self.judge(self.at_first))

    def look(self, frame: Frame) -> Sight:
        assert frame.depth_mm is not None
        color = resized(self.grid.cut(frame.color), self.grid.size)
        return Sight(color, cleaned(frame.depth_mm, color, self.grid))

    def judge(self, sight: Sight) -> Verdict:
        nearest, size = self._scenery.read(sight.depth.nearest), self._old_size
        whole, fraction = self._maps
        color = cv2.remap(
            sight.color, whole, fraction, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        color = cv2.multiply(color, self._gain, dtype=cv2.CV_8U)
        seen = self._in_view & (nearest < self._hiding)
        gone = seen & (nearest > 0) & (nearest < self._behind)
        seen, gone = seen.reshape(size), gone.reshape(size)
        return Verdict(color, seen, seen & self._usual.excludes(color), gone)

    def tolerate(self, plate: Plate, where: np.ndarray) -> None:
        """Count what the snapshot showed at these pixels of the plate as no change."""
        first = self.judge(self.at_first)
        tolerated = (where & first.seen)[..., None]
        self._usual = ColorRange(plate.color, np.where(tolerated, first.color, plate.color))

    def colors(self, sight: Sight, landing: Landing, index: np.ndarray) -> np.ndarray:
        """(N, 3), of the points at `index`, in the old camera's colours."""
        # OpenCV's remap takes no side of more than 32,767 pixels.
        count = len(index)
        rows = count // 256 + 1
        column, row = maps = np.zeros((2, rows, 256), np.float32)
        maps.reshape(2, -1)[:, :count] = landing.column.take(index), landing.row.take(index)
        color = cv2.remap(sight.color, column, row, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return cv2.transform(color, np.diag(self.mean_gain)).reshape(-1, 3)[:count]


def _gains(plate: Plate, verdict: Verdict) -> tuple[np.ndarray, np.ndarray]:
    """From this camera's colours to the old one's: for each pixel of the plate, and overall.

    Exposure differs between two views, and so do highlights and vignetting, but smoothly.
    """
    ratio = np.log((plate.color + np.float32(4)) / (verdict.color + np.float32(4)))
    shared = verdict.seen & ~verdict.gone & ~plate.guessed
    overall = np.median(ratio[shared], axis=0) if shared.any() else np.zeros(3, np.float32)
    ratio -= overall
    # What has changed between the snapshots must not be taken for lighting.
    weight = (shared & (np.abs(ratio).max(axis=2) < 0.25)).astype(np.float32)
    total, count = (
        cv2.GaussianBlur(image, (0, 0), len(ratio) / 12)
        for image in (ratio * weight[..., None], weight)
    )
    local = overall + total / (count[..., None] + 0.01)
    return np.exp(local).clip(*_GAIN_RANGE), np.exp(overall).clip(*_GAIN_RANGE)
