"""Makes an agent's keypoints sturdy: they learn to lie on restyled frames as on plain ones."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from pes_models.progress import Progress
from pes_models.rl.encoders import KeypointEncoder
from pes_models.rl.looks import Looks
from pes_models.rl.replay_buffer import ReplayBuffer

MOST_FRAMES = 8000
"""Also the most updates, as a short run takes one for each frame."""
BATCH, RATE = 24, 8e-3
POOL_FRAMES, NEW_FRAMES, UPDATES_PER_RENEWAL = 4096, 32, 8
PLACE_WEIGHT = 5.0


def distil_keypoints(
    encoder: KeypointEncoder,
    buffer: ReplayBuffer,
    looks: Looks,
    random: np.random.Generator,
    progress: Progress,
) -> None:
    frames = buffer.read("frame", buffer.sample(min(buffer.added, MOST_FRAMES), random))
    places, maps = encoder.keypoints_of(frames).view(len(frames), -1, 2), encoder.keypoints

    def losses() -> Iterator[Tensor]:
        for done, (features, chosen) in enumerate(_batches(encoder, frames, looks, random), 1):
            logits, wanted = maps.logits(features), places[chosen]
            missed = (maps.expected(logits) - wanted).abs().mean()
            progress("Distilling", done, len(frames))
            yield maps.mismatch(logits, wanted) + PLACE_WEIGHT * missed

    encoder.fit(losses(), len(frames), RATE)


def _batches(
    encoder: KeypointEncoder, frames: np.ndarray, looks: Looks, random: np.random.Generator
) -> Iterator[tuple[Tensor, np.ndarray]]:
    """Restyled frames' features and numbers. Each is used a few times, as the trunk is dear."""
    shape = (POOL_FRAMES, len(encoder.keypoints.grid), encoder.trunk.channels)
    features = encoder.centre.new_empty(shape, dtype=torch.half)
    numbers, made = np.empty(POOL_FRAMES, int), 0
    while True:
        new = slice(made % POOL_FRAMES, made % POOL_FRAMES + NEW_FRAMES)
        numbers[new] = random.integers(len(frames), size=NEW_FRAMES)
        restyled = np.concatenate([looks.restyled(one[None]) for one in frames[numbers[new]]])
        features[new], made = encoder.trunk_features(restyled), made + NEW_FRAMES
        for batch in random.integers(min(made, POOL_FRAMES), size=(UPDATES_PER_RENEWAL, BATCH)):
            yield features[batch], numbers[batch]
