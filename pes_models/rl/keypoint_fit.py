"""Teaches an agent's keypoints to follow whatever moves, from its own frames and no labels.

A critic's gradient takes tens of thousands of steps to find out where things are.
"""

import math

import numpy as np
import torch
from torch import Tensor

from pes_models.augment.plate import coverage, usual_scene
from pes_models.rl.encoders import KeypointEncoder
from pes_models.rl.keypoints import Blobs, KeypointMaps
from pes_models.rl.replay_buffer import ReplayBuffer

MOST_FRAMES, MOST_UPDATES = 1000, 1000
PAIRS = 12
FIRST_RATE, LATER_RATE = 5e-3, 1.5e-3
BELL_WEIGHT = 0.03
_SCALE_FRAMES = 256
_BLURS = (0.08, 0.25)
"""In keypoint units. The wide one draws a keypoint from afar, and the narrow one places it."""


def fit_keypoints(
    encoder: KeypointEncoder, buffer: ReplayBuffer, random: np.random.Generator, first: bool
) -> None:
    """Fit them so that a blob at each adds up to what differs from the usual scene.

    They must also turn with a frame that is turned, or they would slide along a swinging pole.
    """
    rows = buffer.sample(min(buffer.added, MOST_FRAMES), random)
    frames, maps, blobs = buffer.read("frame", rows), encoder.keypoints, encoder.blobs
    plate, quarters = usual_scene(frames), random.integers(1, 4, len(rows))
    layers = np.stack([np.dstack([one, 255 * coverage(one, plate)]) for one in frames])
    turned = np.stack([*map(np.rot90, layers, quarters)])
    both = np.stack([layers, turned], axis=1).reshape(-1, *layers.shape[1:]).astype(np.uint8)
    features = encoder.trunk_features(both[..., :3].copy()).unflatten(0, (-1, 2))
    sketches = _sketches(both, len(maps.axis)).to(features.device).unflatten(0, (-1, 2))
    scales = sketches.square().mean(dim=(0, 1, 3, 4)) + 1e-9
    turns = torch.tensor((-1j) ** quarters, dtype=torch.cfloat, device=features.device)
    if first:
        blobs.shares[:] = sketches.mean(dim=(0, 1, 2, 4))[:, None]
    updates = min(2 * len(rows), MOST_UPDATES) // (1 if first else 2)

    def loss(done: int) -> Tensor:
        chosen = random.integers(len(rows), size=PAIRS)
        found = maps.expected(logits := maps.logits(features[chosen].flatten(0, 1)))
        errors = _drawn(found, maps, blobs) - sketches[chosen].flatten(0, 1)
        plain, other = torch.view_as_complex(found).view(PAIRS, 2, -1).unbind(1)
        unturned = (plain * turns[chosen, None] - other).abs().mean()
        # A sharper map would snap to its cell's centre.
        tidiness = unturned + BELL_WEIGHT * maps.mismatch(logits, found.detach())
        # From nothing, or every keypoint would begin by staying in the middle.
        share = min(2 * done / updates, 1) if first else 1
        return (errors.square().mean(dim=(0, 2, 3)) / scales).sum() + share * tidiness

    encoder.fit(map(loss, range(updates)), updates, FIRST_RATE if first else LATER_RATE)
    if first:
        pairs = (buffer.read("frame", rows[:_SCALE_FRAMES] + later) for later in (0, 1))
        encoder.standardise(*map(encoder.keypoints_of, pairs))


def _sketches(frames: np.ndarray, side: int) -> Tensor:
    """The density (N, blurs, 4, cells) of what is not scenery, and of its colours.

    The frames are uint8 (N, size, size, 4), with that coverage for their last channel.
    """
    colours, covered = torch.from_numpy(frames).movedim(3, 1).split(3, dim=1)
    layers = covered * torch.cat([torch.ones_like(covered), colours / 128 - 1], dim=1)
    size = frames.shape[1]
    pixels = (torch.arange(size) + 0.5 - size / 2) * 2 * side / (size * max(side - 1, 1))
    apart = torch.linspace(-1, 1, side)[:, None] - pixels
    weights = [(-0.5 * (apart / sigma) ** 2).exp() / sigma for sigma in _BLURS]
    sketches = torch.stack([(one @ layers @ one.T).flatten(2) for one in weights], dim=1)
    return sketches / (sketches[:, 0, 0].mean() + 1e-9)


def _drawn(keypoints: Tensor, maps: KeypointMaps, blobs: Blobs) -> Tensor:
    """The sketches that blobs at keypoints (N, count, 2) make."""
    variances = [(2 * blobs.log_sigmas).exp() + blur**2 for blur in _BLURS]
    densities = [maps.bells(keypoints, one.sqrt()) / one[..., 0] for one in variances]
    # A density of this kind has a mean of pi / 2 over the frame.
    return blobs.shares @ torch.stack(densities, dim=1) / (math.pi / 2 * keypoints.shape[1])
