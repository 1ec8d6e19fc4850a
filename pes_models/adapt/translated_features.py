"""A frozen trunk's features of a few frames in memory, each under several translations."""

import numpy as np
import torch
from torch import Tensor

from pes_models.augment.scenery import Scenery
from pes_models.augment.translation import (
    keypoint_translations,
    random_translations,
    translate_images,
)
from pes_models.networks.trunk import Trunk
from pes_models.progress import Progress, silent
from pes_models.train.frame_cache import FeatureExtractor

MAX_COPIES = 8
MAX_CELLS = 800_000
"""Bounds time and memory: about 6,600 frames of 84 pixels, in 200 MB.

Each frame is kept anyway, and its restyled copy.
"""
_CHUNK_FRAMES = 64


class TranslatedFeatures:
    """Features of translated copies of uint8 frames (N, size, size, 3).

    Copy 0 is as it was recorded. `scenery` restyles every other copy, so it needs at least two.
    """

    def __init__(
        self,
        images: np.ndarray,
        trunk: Trunk,
        random: np.random.Generator,
        progress: Progress = silent,
        stage: str = "Preparing frames",
        scenery: Scenery | None = None,
    ) -> None:
        count, size = images.shape[:2]
        side = trunk.side(size)
        copies = int(np.clip(MAX_CELLS // (count * side**2), 2 if scenery else 1, MAX_COPIES))
        pixels = random_translations(random, copies, count)
        pixels[0] = 0
        self._translations = keypoint_translations(pixels, side)
        self._maps = torch.empty((copies, count, side**2, trunk.channels), dtype=torch.bfloat16)
        extract = FeatureExtractor(trunk, torch.device("cpu"))
        for start in range(0, count, _CHUNK_FRAMES):
            part = slice(start, start + _CHUNK_FRAMES)
            for copy in range(copies):
                shown = images[part]
                if scenery and copy % 2:
                    shown = scenery.restyled(shown, random)
                self._maps[copy, part] = extract(translate_images(shown, pixels[copy, part]))
            progress(stage, min(part.stop, count), count)

    def sample(self) -> Tensor:
        """Up to 256 evenly spread, unmoved frames (frames, cells, channels)."""
        return self._maps[0, :: self._maps.shape[1] // 256 + 1]

    def draw(self, frames: Tensor, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """A random copy of each frame (B, cells, channels), and how far its keypoints moved."""
        copies = torch.from_numpy(random.integers(len(self._maps), size=len(frames)))
        rows = copies * self._maps.shape[1] + frames
        return self._maps.flatten(0, 1).index_select(0, rows), self._translations[copies, frames]
