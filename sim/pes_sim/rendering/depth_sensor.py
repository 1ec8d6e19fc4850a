"""Gives exact depth the faults of a stereo depth camera such as a RealSense D435."""

import cv2
import numpy as np

NOISE_AT_1_M = 0.005
"""In metres. It grows with the square of the distance."""
BASELINE_M = 0.05
RANGE_M = (0.17, 6.0)
HOLE_SHARE = 0.08
# Stereo matches blocks, so its faults have a size. These are in cells, of which a picture's shorter
# side has _CELLS at any resolution.
_CELLS = 160
_HOLE_CELLS = 3
_SMEAR_CELLS = 0.6


def measured_depth_mm(depth_m: np.ndarray, focal_px: float, seed: int) -> np.ndarray:
    """uint16 (height, width) from exact depth: with noise, smeared edges, shadows and holes."""
    rng = np.random.default_rng(seed)
    cell_px = min(depth_m.shape) / _CELLS
    disparity = 1 / depth_m.astype(np.float32)
    smeared = cv2.GaussianBlur(disparity, (0, 0), _SMEAR_CELLS * cell_px)
    measured_m = 1 / (smeared + NOISE_AT_1_M * _field(rng, depth_m.shape, cell_px))
    holes = _field(rng, depth_m.shape, _HOLE_CELLS * cell_px)
    lost = holes < np.quantile(holes[::3, ::3], HOLE_SHARE)
    lost |= _in_shadow(focal_px * BASELINE_M * disparity)
    lost |= (np.minimum(depth_m, measured_m) < RANGE_M[0]) | (measured_m > RANGE_M[1])
    return np.where(lost, 0, np.rint(1000 * measured_m)).astype(np.uint16)


def _field(rng: np.random.Generator, shape: tuple[int, ...], grain_px: float) -> np.ndarray:
    """Noise of unit variance, in grains of that size."""
    height, width = shape
    grains = [max(round(side / max(grain_px, 1)), 2) for side in shape]
    field = cv2.resize(rng.standard_normal(grains, np.float32), (width, height))
    return field / field.std()


def _in_shadow(disparity_px: np.ndarray) -> np.ndarray:
    """What something nearer hides from the second imager, which sits to the right."""
    columns = np.arange(disparity_px.shape[1], dtype=np.float32) - disparity_px
    leftmost_beyond = np.minimum.accumulate(columns[:, ::-1], axis=1)[:, ::-1]
    return columns > leftmost_beyond + 0.5
