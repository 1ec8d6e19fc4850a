"""PIE-G's encoder and the two baselines: DrQ-v2's own, and RRL."""

import torch
from torch import Tensor, nn

from pes_models.rl.settings import FRAMES, Network
from pes_models.trunk import Trunk


class StackEncoder(nn.Module):
    """uint8 stacks (B, FRAMES, size, size, 3) to (B, width).

    If it is `frozen`, that takes two calls: `extract`, whose results never change and can be kept,
    and then `forward`. Otherwise `extract` returns the frames as they are.
    """

    width: int
    frozen: bool

    def extract(self, frames: Tensor) -> Tensor:
        """(B, T, size, size, 3) to (B, T, ...), for any T."""
        return frames

    def act_on(self, stack: Tensor) -> Tensor:
        """The whole way, for frames that the agent sees now."""
        return self(self.extract(stack))


class ResNetEncoder(StackEncoder):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.frozen = not network.finetune
        self.trunk = Trunk(True, network.backbone, network.layer).requires_grad_(network.finetune)

    def extract(self, frames: Tensor) -> Tensor:
        return self._features(frames) if self.frozen else frames

    def forward(self, extracted: Tensor) -> Tensor:
        return self._combine(extracted if self.frozen else self._features(extracted))

    def _features(self, frames: Tensor) -> Tensor:
        maps = self.trunk(frames.flatten(0, 1))
        return self._reduce(maps).unflatten(0, frames.shape[:2])

    def _reduce(self, maps: Tensor) -> Tensor:
        raise NotImplementedError

    def _combine(self, features: Tensor) -> Tensor:
        raise NotImplementedError


class PiegEncoder(ResNetEncoder):
    """A batch to learn from is normalised by its own statistics. Frames that the agent acts on,
    in training or in a test, move the stored statistics and are then normalised by those."""

    def __init__(self, network: Network, image_size: int) -> None:
        super().__init__(network)
        self.trunk.normalise_by("batch")
        self.width = network.projection
        wide, narrow = self.trunk.channels, network.channels
        self.mix = nn.Linear(wide, narrow) if narrow else nn.Identity()
        inputs = 2 * (FRAMES - 1) * self.trunk.side(image_size) ** 2 * (narrow or wide)
        self.project = nn.Sequential(nn.Linear(inputs, self.width), nn.LayerNorm(self.width))

    def act_on(self, stack: Tensor) -> Tensor:
        self.trunk.normalise_by("running")
        try:
            return super().act_on(stack)
        finally:
            self.trunk.normalise_by("batch")

    def _reduce(self, maps: Tensor) -> Tensor:
        return maps.flatten(1)

    def _combine(self, features: Tensor) -> Tensor:
        mixed = self.mix(features.unflatten(2, (-1, self.trunk.channels))).flatten(2)
        return self.project(with_differences(mixed))


class RrlEncoder(ResNetEncoder):
    """Each frame's mean over the trunk's cells, with the pretrained BatchNorm statistics."""

    def __init__(self, network: Network, image_size: int) -> None:
        super().__init__(network)
        self.width = FRAMES * self.trunk.channels

    def _reduce(self, maps: Tensor) -> Tensor:
        return maps.mean(dim=1)

    def _combine(self, features: Tensor) -> Tensor:
        return features.flatten(1)


class DrqEncoder(StackEncoder):
    """Four convolutions of 32 channels, trained from random weights."""

    frozen = False

    def __init__(self, network: Network, image_size: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3 * FRAMES, 32, 3, 2), nn.ReLU(inplace=True))
        for _ in range(3):
            self.layers.extend(nn.Sequential(nn.Conv2d(32, 32, 3), nn.ReLU(inplace=True)))
        self.width = 32 * ((image_size - 1) // 2 - 6) ** 2

    def forward(self, stacks: Tensor) -> Tensor:
        # With the channels last in memory, a CPU convolves faster.
        pixels = stacks.permute(0, 2, 3, 1, 4).flatten(3).permute(0, 3, 1, 2) / 255 - 0.5
        return self.layers(pixels).permute(0, 2, 3, 1).flatten(1)


def with_differences(features: Tensor) -> Tensor:
    """(B, 3, n) as f1, f2, f3 to (B, 4 * n) as f2, f3, f2 - f1, f3 - f2."""
    later = features[:, 1:]
    return torch.cat([later, later - features[:, :-1]], dim=1).flatten(1)


ENCODERS = {"pieg": PiegEncoder, "drq": DrqEncoder, "rrl": RrlEncoder}
