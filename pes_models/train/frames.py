"""Each slot's frames for behaviour cloning: as they were recorded, and augmented."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pes_models.augment.appearance import augmentations_named
from pes_models.augment.translation import (
    keypoint_translations,
    random_translations,
    translate_images,
)
from pes_models.config.presets import Preset
from pes_models.dataset.episode import Episode
from pes_models.errors import InputError
from pes_models.networks.policy import Policy
from pes_models.networks.pretrained import load_pretrained
from pes_models.progress import Progress
from pes_models.train.data import TrainingData
from pes_models.train.frame_cache import MAPPED_BYTES, FeatureExtractor, FrameCache


@dataclass(frozen=True)
class SlotFrames:
    """One slot's cached frames. All copies of a frame have the same random translation.

    `extractor` is set where they are translated. A trunk that is fine-tuned has images cached
    instead, which are translated anew for each batch if `live_side`, its side in cells, is set.
    """

    plain: FrameCache
    augmented: Sequence[FrameCache]
    episodes: Sequence[Episode]
    camera: str
    extractor: FeatureExtractor | None
    live_side: int | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for cache in (self.plain, *self.augmented) for path in cache.paths]

    def batch(self, windows: np.ndarray) -> Tensor:
        """A batch (B * T, ...) for frame numbers (B, T). Each copy gives an equal share of it."""
        if not self.augmented:
            return self.plain[windows.ravel()]
        copies = (self.plain, *self.augmented)
        shares = zip(copies, np.array_split(windows, len(copies)), strict=True)
        return torch.cat([copy[share.ravel()] for copy, share in shares if share.size])

    def draw(
        self, windows: np.ndarray, random: np.random.Generator
    ) -> tuple[Tensor, Tensor | None]:
        """That batch, and its translations (B * T, 2) in keypoint units if it has any."""
        if self.live_side is None:
            return self.batch(windows), self.plain.translations(windows.ravel())
        pixels = random_translations(random, windows.size)
        images = translate_images(self.batch(windows).numpy(), pixels)
        return torch.from_numpy(images), keypoint_translations(pixels, self.live_side)

    def as_recorded(self, frames: np.ndarray) -> Tensor:
        """Frames (N, ...) by their numbers (N,), untranslated, as a running policy sees them."""
        if self.extractor is None:
            return self.plain[frames]
        starts = np.cumsum([0, *map(len, self.episodes)])
        numbers = np.searchsorted(starts, frames, side="right") - 1
        features = torch.empty((len(frames), *self.plain.shape), dtype=self.plain.dtype)
        for number in np.unique(numbers):
            rows = np.flatnonzero(numbers == number)
            images = self.episodes[number].images[self.camera]
            features[rows] = self.extractor(images[frames[rows] - starts[number]])
        return features


def open_frames(
    policy: Policy, data: TrainingData, preset: Preset, device: torch.device, progress: Progress
) -> list[SlotFrames]:
    """Cache every slot's frames, after giving frozen trunks their pretrained weights."""
    augmentations = [None, *augmentations_named(preset.augment, preset.overlays)]
    budget = MAPPED_BYTES // (len(policy.encoders) * len(augmentations))
    slots = []
    for encoder, camera in zip(policy.encoders, data.setup.cameras, strict=True):
        if (side := encoder.trunk.side(camera.size)) < 2:
            raise InputError(
                f"Camera '{camera.name}' is too small for this preset: {camera.size} pixels leave "
                "one cell to find keypoints in. Use larger images, such as 84 pixels."
            )
        extractor = live_side = None
        if encoder.trunk.frozen:
            load_pretrained(encoder.trunk, preset.weights)
            if preset.trunk_rate:
                encoder.trunk.thaw()
                live_side = side if preset.shifted else None
            else:
                extractor = FeatureExtractor(encoder.trunk, device)
        plain, *augmented = (
            FrameCache(data.episodes, camera, extractor, progress, budget, preset.shifted, one)
            for one in augmentations
        )
        translating = extractor if preset.shifted else None
        slots.append(
            SlotFrames(plain, augmented, data.episodes, camera.name, translating, live_side)
        )
    return slots
