"""A frozen trunk's features of a few frames, each also moved by some pixels.

The trunk has one cell for every 8 pixels. A few episodes show an object at only a few places
within a cell, and a keypoint fitted to those misplaces it elsewhere. Moved copies show the rest.
"""

import numpy as np
import torch
from torch import Tensor

from pes_models.frame_cache import FeatureExtractor
from pes_models.progress import Progress, silent
from pes_models.trunk import Trunk

CELL_PIXELS = 8
MAX_SHIFT_PIXELS = 4
MAX_COPIES = 8
MAX_CELLS = 1_200_000
"""Bounds time and memory: about 10,000 frames of 84 pixels, in 300 MB."""
_CHUNK_FRAMES = 64


class ShiftedFeatures:
    """Copies of uint8 frames (N, size, size, 3). The first copy of each is not moved."""

    def __init__(
        self,
        images: np.ndarray,
        trunk: Trunk,
        random: np.random.Generator,
        progress: Progress = silent,
        stage: str = "Preparing frames",
    ) -> None:
        count, size = images.shape[:2]
        side = trunk.side(size)
        copies = int(np.clip(MAX_CELLS // (count * side**2), 1, MAX_COPIES))
        pixels = random.integers(-MAX_SHIFT_PIXELS, MAX_SHIFT_PIXELS + 1, (copies, count, 2))
        pixels[0] = 0
        # Keypoints run from -1 at the first cell to 1 at the last.
        self._shifts = torch.from_numpy(2 * pixels / (CELL_PIXELS * (side - 1))).float()
        self._maps = torch.empty((copies, count, side**2, trunk.channels), dtype=torch.bfloat16)
        extract = FeatureExtractor(trunk, torch.device("cpu"))
        for start in range(0, count, _CHUNK_FRAMES):
            part = slice(start, start + _CHUNK_FRAMES)
            for copy in range(copies):
                self._maps[copy, part] = extract(_moved(images[part], pixels[copy, part]))
            progress(stage, min(part.stop, count), count)

    def sample(self) -> Tensor:
        """Up to 256 evenly spread, unmoved frames (frames, cells, channels)."""
        return self._maps[0, :: self._maps.shape[1] // 256 + 1]

    def draw(self, frames: Tensor, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """A random copy of each frame (B, cells, channels), and how far its keypoints moved."""
        copies = torch.from_numpy(random.integers(len(self._maps), size=len(frames)))
        rows = copies * self._maps.shape[1] + frames
        return self._maps.flatten(0, 1).index_select(0, rows), self._shifts[copies, frames]


def _moved(images: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Each image moved right and down by its (x, y), with its edges repeated."""
    size, margin = images.shape[1], (MAX_SHIFT_PIXELS,) * 2
    padded = np.pad(images, ((0, 0), margin, margin, (0, 0)), mode="edge")
    corners = zip(padded, MAX_SHIFT_PIXELS - pixels, strict=True)
    return np.stack([image[y : y + size, x : x + size] for image, (x, y) in corners])
