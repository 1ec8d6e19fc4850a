"""The looks in which an agent with keypoints meets its frames again."""

import numpy as np
import torch
from torch import Tensor

from pes_models.augment.appearance import augmentations_named
from pes_models.augment.backdrops import Backdrops
from pes_models.augment.pictures import BACKDROP, OverlayPictures
from pes_models.rl.replay_buffer import ReplayBuffer
from pes_models.rl.settings import LearnerConfig

PLAIN_SHARE = 0.1
_SAMPLES = 500


class Looks:
    """The recipe's augmentations, for frames like the buffer's."""

    def __init__(
        self, recipe: LearnerConfig, buffer: ReplayBuffer, random: np.random.Generator
    ) -> None:
        samples = buffer.read("frame", buffer.sample(_SAMPLES, random))
        self._others = augmentations_named(recipe.augment, recipe.overlays, [BACKDROP])
        self._backdrops = Backdrops(samples, OverlayPictures(recipe.overlays), random)
        self._kinds, self._random = len(recipe.augment), random

    def restyled(self, clip: np.ndarray) -> np.ndarray:
        """uint8 frames (T, size, size, 3) in one look, which is now and then their own."""
        if self._random.random() < PLAIN_SHARE:
            return clip
        if (kind := self._random.integers(self._kinds)) == len(self._others):
            return self._backdrops.restyled(clip)
        sample = self._others[kind].draw(1, clip.shape[1], self._random)
        return self._others[kind].apply(torch.from_numpy(clip)[None], sample)[0].numpy()

    def draw(self, count: int, size: int, random: np.random.Generator) -> Tensor:
        """Nothing, as a look is drawn when it is applied."""
        return torch.empty(count)

    def apply(self, clips: Tensor, samples: Tensor) -> Tensor:
        restyled = np.stack([*map(self.restyled, clips.cpu().numpy())])
        return torch.from_numpy(restyled).to(clips.device)


def require_looks(recipe: LearnerConfig) -> None:
    """Refuse at the start what would else fail after all the steps."""
    augmentations_named(recipe.augment, recipe.overlays, [BACKDROP])
    OverlayPictures(recipe.overlays)
