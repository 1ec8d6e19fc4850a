"""What one encoder makes of chosen frames, and which of its keypoints matter to that.

Grad-CAM cannot show this. It weights each channel by its gradient's mean over the image, and
before a spatial softmax that mean is zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pes_models.networks.encoders import Encoder

_INFLUENCE_FRAMES = 128


@dataclass(frozen=True, eq=False)
class Probe:
    """An encoder's outputs and keypoints, for each episode's T frames.

    Attributes:
        outputs: (T, width), what the decoder gets.
        pixels: (T, keypoints, 2), each keypoint's column and row in the image.
        influence: (keypoints,) how far the output moves when that keypoint is held at its mean.
    """

    outputs: list[np.ndarray]
    pixels: list[np.ndarray]
    influence: np.ndarray


@torch.no_grad()
def probe(encoder: Encoder, keypoints: Sequence[Tensor], image_size: int) -> Probe:
    # The trunk's cell i is centred on pixel i * stride, so the grid ends short of the far edge.
    span = (encoder.trunk.side(image_size) - 1) * (2 << encoder.trunk.stages)
    return Probe(
        outputs=[encoder.represent(one).numpy() for one in keypoints],
        pixels=[((one + 1) * span / 2).unflatten(1, (-1, 2)).numpy() for one in keypoints],
        influence=_influence(encoder, torch.cat(list(keypoints))),
    )


def _influence(encoder: Encoder, keypoints: Tensor) -> np.ndarray:
    mean = keypoints.mean(dim=0)
    keypoints = keypoints[:: -(-len(keypoints) // _INFLUENCE_FRAMES)]
    outputs, owners = encoder.represent(keypoints), torch.arange(len(mean)) // 2
    held = (torch.where(owners == one, mean, keypoints) for one in range(len(mean) // 2))
    return np.array([float((encoder.represent(one) - outputs).norm(dim=1).mean()) for one in held])
