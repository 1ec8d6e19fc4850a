"""A stored policy's encodings and actions on recorded episodes, without an arm."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pes_models.config.manifest import Manifest
from pes_models.dataset.episode import Episode
from pes_models.networks.devices import fast_dtype
from pes_models.networks.encoders import Encoder
from pes_models.networks.policy import Policy, restore_policy
from pes_models.robot.preprocess import state_vector

CHUNK_FRAMES = 8
"""Small batches stay in a CPU's cache."""


def offline_policy(manifest: Manifest, weights: dict[str, bytes]) -> Policy:
    """A policy whose trunks run in the precision of training, which is faster. Do not save it."""
    policy = restore_policy(manifest, weights).requires_grad_(False)
    for encoder in policy.encoders:
        encoder.trunk = encoder.trunk.folded(fast_dtype(torch.device("cpu")))
    return policy


@torch.no_grad()
def image_keypoints(encoder: Encoder, images: np.ndarray) -> Tensor:
    """An encoder's keypoints (T, 2 * keypoints) for uint8 (T, size, size, 3)."""
    parts = torch.from_numpy(images).split(CHUNK_FRAMES)
    return torch.cat([encoder.keypoints(encoder.trunk(part).float()) for part in parts])


@torch.no_grad()
def encode(policy: Policy, index: int, images: np.ndarray) -> Tensor:
    """One slot's output (T, anchors) for uint8 (T, size, size, 3)."""
    encoder = policy.encoders[index]
    return encoder.represent(image_keypoints(encoder, images))


def states_of(policy: Policy, episode: Episode) -> Tensor:
    """The robot's states (T, 9) through an episode, as the policy takes them."""
    reference = np.array(policy.manifest.decoder.reference_quaternion)
    return torch.from_numpy(state_vector(episode.pose, episode.gripper_width_m, reference))


@torch.no_grad()
def actions_for(policy: Policy, encodings: Sequence[Tensor], episode: Episode) -> np.ndarray:
    """The actions (T, 7) through one episode, given each slot's output (T, anchors)."""
    batched = [one.unsqueeze(0) for one in encodings]
    hidden, _ = policy.decoder(batched, states_of(policy, episode).unsqueeze(0))
    return policy.decoder.head(hidden)[0].numpy()
