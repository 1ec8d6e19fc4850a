"""What follows the last training step: fixing the anchors, and a look at how well it fits."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pes_models.augment.translation import undo_translation
from pes_models.config.step_outputs import MOST_STEPS, StepOutputs, step_keys
from pes_models.dataset.action_errors import motion_error
from pes_models.dataset.pairing import frame_weights
from pes_models.networks.encoders import Encoder
from pes_models.networks.policy import Policy
from pes_models.train.data import TrainingData
from pes_models.train.frames import CHUNK_FRAMES, SlotFrames, keypoints_of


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
        outputs = _outputs(encoder, slot, sample)
        encoder.mean_output = outputs.mean(dim=0)
        encodings.append(outputs.unsqueeze(1))
    decoder = policy.decoder
    decoder.anchor_inputs = torch.stack([one.anchor_outputs for one in policy.encoders])
    states = torch.from_numpy(data.states[sample, None]).to(decoder.state_mean.device)
    actions = decoder.head(decoder(encodings, states)[0][:, 0]).cpu().numpy()
    return motion_error(actions, data.actions[sample])


@torch.no_grad()
def step_outputs(
    policy: Policy, data: TrainingData, slots: Sequence[SlotFrames]
) -> list[StepOutputs]:
    """A finished policy's outputs at its training frames, but for badly replayed ones."""
    episodes, frames = data.demonstrations, data.training_frames
    keys = np.concatenate([step_keys(one.source_id, len(one)) for one in episodes])
    frames = frames[np.concatenate([*map(frame_weights, episodes)])[frames] > 0]
    # By key, so that a large dataset and its replay keep the same episodes.
    frames = np.sort(frames[np.argsort(keys[frames])[:MOST_STEPS]])
    if not len(frames):
        return []
    parts = np.array_split(frames, -(-len(frames) // (4 * CHUNK_FRAMES)))
    by_slot = (
        torch.cat([_outputs(encoder, slot, part) for part in parts])
        for encoder, slot in zip(policy.encoders, slots, strict=True)
    )
    return [StepOutputs(keys[frames], outputs.cpu().numpy()) for outputs in by_slot]


def _outputs(encoder: Encoder, slot: SlotFrames, frames: np.ndarray) -> Tensor:
    """(N, anchors) for frame numbers (N,), in the looks that training saw them in."""
    batch, translations = slot.draw(frames[:, None], np.random.default_rng(0))
    return encoder.represent(undo_translation(keypoints_of(encoder, batch), translations))
