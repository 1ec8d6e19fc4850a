"""What follows the last training step: fixing the anchors."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pes_models.augment.translation import undo_translation
from pes_models.networks.encoders import Encoder
from pes_models.networks.policy import Policy
from pes_models.train.data import TrainingData
from pes_models.train.frame_cache import FrameCache
from pes_models.train.frames import SlotFrames

CHUNK_FRAMES = 64


@torch.no_grad()
def store_anchors(
    policy: Policy, data: TrainingData, slots: Sequence[SlotFrames], sample: np.ndarray
) -> None:
    """Store what inference, stitching and the blind control need of the data."""
    for encoder, slot in zip(policy.encoders, slots, strict=True):
        # The decoder has learnt these anchors, moves and all. A stitch aligns what cameras show.
        encoder.interface.fix_anchors(keypoints_as_trained(encoder, slot.plain, data.anchor_frames))
        recorded = keypoints_of(encoder, slot.as_recorded(data.anchor_frames))
        encoder.anchor_outputs = encoder.represent(recorded)
        encoder.mean_output = encoder.represent(
            keypoints_as_trained(encoder, slot.plain, sample)
        ).mean(dim=0)
    policy.decoder.anchor_inputs = torch.stack([one.anchor_outputs for one in policy.encoders])


def keypoints_as_trained(encoder: Encoder, cache: FrameCache, frames: np.ndarray) -> Tensor:
    """Those of the cached frames with these numbers, less their translations."""
    chunks = np.split(frames, range(CHUNK_FRAMES, len(frames), CHUNK_FRAMES))
    found = torch.cat([keypoints_of(encoder, cache[chunk]) for chunk in chunks])
    return undo_translation(found, cache.translations(frames))


def keypoints_of(encoder: Encoder, cached: Tensor) -> Tensor:
    """The keypoints of cached frames, in float32, as at inference."""
    parts = (part.to(encoder.mean_output.device) for part in cached.split(CHUNK_FRAMES))
    return torch.cat(
        [encoder.find_keypoints(one.float() if encoder.trunk.frozen else one) for one in parts]
    )
