"""Random translation: frames moved by a few pixels, and that move taken off their keypoints.

The frozen trunk has one cell for every 8 pixels. Each episode shows a resting object at one place
within a cell, and keypoints that are fitted to those places misplace it elsewhere. A keypoint that
must follow every small move cannot learn them by heart.
"""

import numpy as np
import torch
from torch import Tensor

CELL_PIXELS = 8
MAX_TRANSLATION_PIXELS = 4


def random_translations(random: np.random.Generator, *shape: int) -> np.ndarray:
    """Random translations (*shape, 2), in pixels to the right and down."""
    return random.integers(-MAX_TRANSLATION_PIXELS, MAX_TRANSLATION_PIXELS + 1, (*shape, 2))


def translate_images(images: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Each of (N, size, size, 3) moved by its row of `pixels`, with its edges repeated."""
    size, margin = images.shape[1], (MAX_TRANSLATION_PIXELS,) * 2
    padded = np.pad(images, ((0, 0), margin, margin, (0, 0)), mode="edge")
    corners = zip(padded, MAX_TRANSLATION_PIXELS - pixels, strict=True)
    return np.stack([image[y : y + size, x : x + size] for image, (x, y) in corners])


def keypoint_translations(pixels: np.ndarray, side: int) -> Tensor:
    """Translations in keypoint units, which run from -1 to 1 across `side` cells."""
    return torch.from_numpy(2 * pixels / (CELL_PIXELS * (side - 1))).float()


def undo_translation(keypoints: Tensor, translations: Tensor | None) -> Tensor:
    """Keypoints (B, 2 * count) as they would be without the frames' `translations` (B, 2)."""
    if translations is None:
        return keypoints
    return keypoints - translations.to(keypoints.device).repeat(1, keypoints.shape[1] // 2)
