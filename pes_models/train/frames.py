"""Each slot's frames for behaviour cloning: as they were recorded, and augmented."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pes_models.augment.appearance import augmentations_named
from pes_models.augment.scenery import SCENE, Scenery
from pes_models.augment.translation import (
    keypoint_translations,
    random_translations,
    translate_images,
)
from pes_models.config.presets import Preset
from pes_models.dataset.episode import Episode
from pes_models.errors import InputError
from pes_models.networks.encoders import Encoder
from pes_models.networks.policy import Policy
from pes_models.progress import Progress
from pes_models.train.data import TrainingData
from pes_models.train.frame_cache import MAPPED_BYTES, FeatureExtractor, FrameCache, Preparation

CHUNK_FRAMES = 64
ENOUGH_LOOKS, MAX_RESTYLED_COPIES = 5000, 4
"""A small dataset is restyled several times, or its few looks would be learnt by heart."""


@dataclass(frozen=True)
class SlotFrames:
    """One slot's cached frames, by number. Each of the `copies` gives an equal share of a batch.

    A trunk that learns has images cached, which are translated anew for each batch if `live_side`,
    its side in cells, is set.
    """

    copies: Sequence[FrameCache]
    episodes: Sequence[Episode]
    camera: str
    extractor: FeatureExtractor | None
    live_side: int | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for cache in self.copies for path in cache.paths]

    def draw(
        self, windows: np.ndarray, random: np.random.Generator
    ) -> tuple[Tensor, Tensor | None]:
        """A batch (B * T, ...) for numbers (B, T), and its translations in keypoint units."""
        split = zip(self.copies, np.array_split(windows, len(self.copies)), strict=True)
        shares = [(copy, share.ravel()) for copy, share in split if share.size]
        batch = _joined([copy[frames] for copy, frames in shares])
        if self.live_side is None:
            moves = [copy.translations(frames) for copy, frames in shares]
            known = [one for one in moves if one is not None]
            return batch, _joined(known) if known else None
        pixels = random_translations(random, windows.size)
        images = translate_images(batch.numpy(), pixels)
        return torch.from_numpy(images), keypoint_translations(pixels, self.live_side)

    def as_recorded(self, frames: np.ndarray) -> Tensor:
        """Frames (N, ...) for numbers (N,), as a running policy sees them."""
        starts = np.cumsum([0, *map(len, self.episodes)])
        numbers = np.searchsorted(starts, frames, side="right") - 1
        found = torch.empty((len(frames), *self.copies[0].shape), dtype=self.copies[0].dtype)
        for number in np.unique(numbers):
            rows = np.flatnonzero(numbers == number)
            images = self.episodes[number].images[self.camera][frames[rows] - starts[number]]
            found[rows] = (self.extractor or torch.from_numpy)(images)
        return found


@torch.no_grad()
def keypoints_of(encoder: Encoder, frames: Tensor) -> Tensor:
    """The keypoints of a slot's frames, in float32, as at inference."""
    parts = (part.to(encoder.mean_output.device) for part in frames.split(CHUNK_FRAMES))
    return torch.cat(
        [encoder.find_keypoints(one.float() if one.is_floating_point() else one) for one in parts]
    )


def open_frames(
    policy: Policy, data: TrainingData, preset: Preset, progress: Progress
) -> list[SlotFrames]:
    """Cache every slot's frames, or their features if its trunk is frozen."""
    others = augmentations_named(preset.augment, preset.overlays, also=[SCENE])
    wanted = ENOUGH_LOOKS // len(data.states) if SCENE in preset.augment else 1
    count = int(np.clip(wanted, 1, MAX_RESTYLED_COPIES))
    budget = MAPPED_BYTES // (len(policy.encoders) * (count + len(others)))
    slots = []
    for encoder, camera in zip(policy.encoders, data.setup.cameras, strict=True):
        if (side := encoder.trunk.side(camera.size)) < 2:
            raise InputError(
                f"Camera '{camera.name}' is too small for this preset: {camera.size} pixels leave "
                "one cell to find keypoints in. Use larger images, such as 84 pixels."
            )
        frozen = encoder.trunk.frozen
        extractor = FeatureExtractor(encoder.trunk, encoder.mean_output.device) if frozen else None
        scenery = Scenery.of(data.episodes, camera.name) if SCENE in preset.augment else None
        usual = Preparation(
            extractor, frozen and preset.shifted, scenery, whole_episodes=data.recurrent
        )
        ways = [replace(usual, copy=number) for number in range(count)]
        ways += [replace(usual, augmentation=one) for one in others]
        copies = [FrameCache(data.episodes, camera, way, progress, budget) for way in ways]
        live_side = side if preset.shifted and not frozen else None
        slots.append(SlotFrames(copies, data.episodes, camera.name, extractor, live_side))
    return slots


def _joined(parts: list[Tensor]) -> Tensor:
    return torch.cat(parts) if len(parts) > 1 else parts[0]
