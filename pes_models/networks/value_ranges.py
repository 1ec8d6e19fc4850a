"""The ranges of the values within a trunk, by which they are rounded to 8 bits."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from pes_models.augment.scenery import Scenery
from pes_models.config.backbones import DEFAULT_BACKBONE
from pes_models.config.manifest import ValueRanges
from pes_models.networks.trunk import Trunk

_FRAMES, _BATCH = 64, 8
_LEAST_RANGE = 1e-3
_BEFORE_A_SUM = ("conv2", "downsample.0")
"""These convolutions have no ReLU of their own."""


@torch.no_grad()
def value_ranges(trunk: Trunk, samples: np.ndarray) -> ValueRanges | None:
    """By module, the least and the most that it gives, after its ReLU if it has one.

    `samples` are a camera's frames, uint8 (N, size, size, 3). Restyled copies make the ranges
    hold in other light. Only a ResNet-18 with stored statistics has an 8-bit form.
    """
    if trunk.statistics != "stored" or trunk.backbone != DEFAULT_BACKBONE:
        return None
    trunk = trunk.folded(torch.float32)
    ranges: ValueRanges = {}

    def note(name: str, module: nn.Module, inputs: object, values: Tensor) -> None:
        low, high = ranges.get(name, (0.0, _LEAST_RANGE))
        least = _rounded(values.min()) if name.endswith(_BEFORE_A_SUM) else 0.0
        ranges[name] = (min(low, least), max(high, _rounded(values.max())))

    for name, module in trunk.named_modules():
        if isinstance(module, nn.Conv2d) or name in trunk.blocks():
            module.register_forward_hook(partial(note, name))
    samples = samples[:: -(-len(samples) // _FRAMES)]
    restyled = Scenery(samples).restyled(samples, np.random.default_rng(0))
    images = np.concatenate([samples, restyled])
    for batch in torch.from_numpy(images).split(_BATCH):
        trunk(batch.to(trunk.pixel_mean.device))
    return ranges


def _rounded(value: Tensor) -> float:
    """The last digits depend on the number of threads, and a policy's id must not."""
    return float(f"{value:.3g}")
