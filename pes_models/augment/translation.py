"""Frames moved by a few pixels, and the same move taken off their keypoints again.

The frozen trunk has one cell for every 8 pixels. Each episode shows a resting object at one place
within a cell, and keypoints that are fitted to those places misplace it elsewhere. A keypoint that
must follow every small move cannot learn them by heart.
"""

import numpy as np
import torch
from torch import Tensor

CELL_PIXELS = 8
MAX_SHIFT_PIXELS = 4


def random_shifts(random: np.random.Generator, *shape: int) -> np.ndarray:
    """(*shape, 2) pixels to the right and down."""
    return random.integers(-MAX_SHIFT_PIXELS, MAX_SHIFT_PIXELS + 1, (*shape, 2))


def shift_images(images: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Each of (N, size, size, 3) moved by its row of `pixels`, with its edges repeated."""
    size, margin = images.shape[1], (MAX_SHIFT_PIXELS,) * 2
    padded = np.pad(images, ((0, 0), margin, margin, (0, 0)), mode="edge")
    corners = zip(padded, MAX_SHIFT_PIXELS - pixels, strict=True)
    return np.stack([image[y : y + size, x : x + size] for image, (x, y) in corners])


def keypoint_shifts(pixels: np.ndarray, side: int) -> Tensor:
    """In keypoint units, which run from -1 at the first of `side` cells to 1 at the last."""
    return torch.from_numpy(2 * pixels / (CELL_PIXELS * (side - 1))).float()


def unshift(keypoints: Tensor, shifts: Tensor | None) -> Tensor:
    """Keypoints (B, 2 * count) of frames that were moved by `shifts` (B, 2), as if unmoved."""
    if shifts is None:
        return keypoints
    return keypoints - shifts.to(keypoints.device).repeat(1, keypoints.shape[1] // 2)
