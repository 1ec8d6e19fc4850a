"""What follows the last training step: fixing the anchors, and validating."""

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
        encoder.interface.fix_anchors(_as_trained(encoder, slot.plain, data.anchor_frames))
        recorded = _keypoints(encoder, slot.as_recorded(data.anchor_frames))
        encoder.anchor_outputs = encoder.represent(recorded)
        encoder.mean_output = encoder.represent(_as_trained(encoder, slot.plain, sample)).mean(
            dim=0
        )
    policy.decoder.anchor_inputs = torch.stack([one.anchor_outputs for one in policy.encoders])


@torch.no_grad()
def validation_error(
    policy: Policy, data: TrainingData, slots: Sequence[SlotFrames]
) -> float | None:
    """The mean absolute error of the actions in the held-out episodes, if there are any."""
    errors = []
    for frames in data.held_out:
        encodings = [
            encoder.represent(_keypoints(encoder, slot.as_recorded(frames))).unsqueeze(0)
            for encoder, slot in zip(policy.encoders, slots, strict=True)
        ]
        states = torch.from_numpy(data.states[frames]).to(encodings[0].device)
        hidden, _ = policy.decoder(encodings, states.unsqueeze(0))
        errors.append(np.abs(policy.decoder.head(hidden)[0].cpu().numpy() - data.actions[frames]))
    return float(np.concatenate(errors).mean()) if errors else None


def _as_trained(encoder: Encoder, cache: FrameCache, frames: np.ndarray) -> Tensor:
    chunks = np.split(frames, range(CHUNK_FRAMES, len(frames), CHUNK_FRAMES))
    found = torch.cat([_keypoints(encoder, cache[chunk]) for chunk in chunks])
    return undo_translation(found, cache.translations(frames))


def _keypoints(encoder: Encoder, cached: Tensor) -> Tensor:
    """In float32, as at inference."""
    parts = (part.to(encoder.mean_output.device) for part in cached.split(CHUNK_FRAMES))
    return torch.cat(
        [encoder.find_keypoints(one.float() if encoder.trunk.frozen else one) for one in parts]
    )
