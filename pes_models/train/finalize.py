"""What follows the last training step: fixing the anchors, and a look at how well it fits."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pes_models.augment.translation import undo_translation
from pes_models.dataset.action_errors import motion_error
from pes_models.networks.policy import Policy
from pes_models.train.data import TrainingData
from pes_models.train.frames import SlotFrames, keypoints_of


@torch.no_grad()
def finalize(
    policy: Policy,
    data: TrainingData,
    slots: Sequence[SlotFrames],
    anchors: Sequence[Tensor],
    sample: np.ndarray,
) -> float:
    """Store what inference, stitching and the blind control need of the data.

    Returns the `motion_error` on the `sample` of training frames. An LSTM has no memory in it.
    """
    encodings = []
    for encoder, slot, frames in zip(policy.encoders, slots, anchors, strict=True):
        keypoints = keypoints_of(encoder, frames)
        encoder.interface.fix_anchors(keypoints)
        encoder.anchor_outputs = encoder.represent(keypoints)
        batch, translations = slot.draw(sample[:, None], np.random.default_rng(0))
        outputs = encoder.represent(undo_translation(keypoints_of(encoder, batch), translations))
        encoder.mean_output = outputs.mean(dim=0)
        encodings.append(outputs.unsqueeze(1))
    decoder = policy.decoder
    decoder.anchor_inputs = torch.stack([one.anchor_outputs for one in policy.encoders])
    states = torch.from_numpy(data.states[sample, None]).to(decoder.state_mean.device)
    actions = decoder.head(decoder(encodings, states)[0][:, 0]).cpu().numpy()
    return motion_error(actions, data.actions[sample])
