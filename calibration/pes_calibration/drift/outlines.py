"""Finds a view's edges by place and direction alone, whatever the colours on their sides."""

import cv2
import numpy as np

from pes_calibration.drift.edges import REACH_PX, STEP_PX, Edges, offsets_within
from pes_calibration.drift.motion import Misfit

_TOLERANCE_PX = 0.7
_LEAST_SLOPE = 2.0
"""In levels a pixel, over all channels. A camera's noise stays under it."""
_MOST_ASKEW = np.radians(25)
_RIVAL_PX = 3
_LEAST_OF_RIVAL = 0.25
_ON_ITS_RIDGE_PX = 1.0


class Outlines:
    """The `edges` of a smoothed background, as ridges of the colour gradient."""

    def __init__(self, edges: Edges, background: np.ndarray) -> None:
        double = 2 * np.arctan2(edges.normals[:, 1], edges.normals[:, 0])
        self._direction = np.stack([np.cos(double), np.sin(double)]).astype(np.float32)
        self._lines = edges.lines(REACH_PX)
        # An edge's point is a whole pixel, and its ridge lies a little aside.
        aside_px = self._to_ridge_px(background)[self._lines.shape[1] // 2]
        aside_px[np.abs(aside_px) > _ON_ITS_RIDGE_PX] = 0
        self._lines += (aside_px * edges.normals.T)[:, None]

    def misfit_in(self, picture: np.ndarray) -> Misfit:
        """Of a smoothed picture."""
        misfit = np.minimum(np.abs(self._to_ridge_px(picture)) / _TOLERANCE_PX, 2)
        return lambda reach_px: misfit[offsets_within(reach_px)]

    def _to_ridge_px(self, picture: np.ndarray) -> np.ndarray:
        """(offsets, N): the way to a ridge that runs as the edge does, or inf if none is near."""
        x, y = self._lines
        tensor = cv2.remap(_structure(picture), x, y, cv2.INTER_CUBIC)
        energy, cosine, sine = np.ascontiguousarray(tensor.transpose(2, 0, 1))
        aligned = cosine * self._direction[0] + sine * self._direction[1]
        slope = np.sqrt(np.maximum(energy + aligned, 0) / 2)
        rival = cv2.dilate(slope, np.ones((2 * round(_RIVAL_PX / STEP_PX) + 1, 1), np.uint8))
        clear = slope > np.maximum(_LEAST_SLOPE, _LEAST_OF_RIVAL * rival)
        clear &= aligned > np.cos(2 * _MOST_ASKEW) * energy
        rise, fall = slope[1:-1] - slope[:-2], slope[1:-1] - slope[2:]
        ridge = clear[1:-1] & (rise > 0) & (fall >= 0)
        beside = np.full((len(slope) + 4, slope.shape[1]), np.inf, np.float32)
        beside[3:-3][ridge] = (rise - fall)[ridge] / (2 * (rise + fall)[ridge])
        nearest = beside[2:-2]
        for step in (-1, 1):
            other = beside[2 + step : len(beside) - 2 + step] + step
            nearest = np.where(np.abs(other) < np.abs(nearest), other, nearest)
        return nearest * STEP_PX


def _structure(picture: np.ndarray) -> np.ndarray:
    """(SIDE, SIDE, 3): the squared gradient, and its direction as a doubled angle without sign."""
    x, y = (cv2.Sobel(picture, cv2.CV_32F, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1)))
    xx, yy, xy = (cv2.transform(one, np.ones((1, 3))) for one in (x * x, y * y, x * y))
    return cv2.merge([xx + yy, xx - yy, 2 * xy])
