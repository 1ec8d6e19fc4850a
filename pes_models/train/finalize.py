"""What follows the last training step: fixing the anchors."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pes_models.augment.translation import undo_translation
from pes_models.networks.policy import Policy
from pes_models.train.frames import Slot, keypoints_of


@torch.no_grad()
def store_anchors(
    policy: Policy, slots: Sequence[Slot], anchors: Sequence[Tensor], sample: np.ndarray
) -> None:
    """Store what inference, stitching and the blind control need of the anchors and the frames."""
    for encoder, slot, frames in zip(policy.encoders, slots, anchors, strict=True):
        keypoints = keypoints_of(encoder, frames)
        encoder.interface.fix_anchors(keypoints)
        encoder.anchor_outputs = encoder.represent(keypoints)
        batch, translations = slot.draw(sample[:, None], np.random.default_rng(0))
        usual = undo_translation(keypoints_of(encoder, batch), translations)
        encoder.mean_output = encoder.represent(usual).mean(dim=0)
    policy.decoder.anchor_inputs = torch.stack([one.anchor_outputs for one in policy.encoders])
