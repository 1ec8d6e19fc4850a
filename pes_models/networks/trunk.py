"""A ResNet as an image trunk: PIE-G's frozen first half, or the paper's whole, trained one.

It is written out because importing timm or torchvision would add seconds to every start of a
policy. The parameter names are torchvision's and CLIP's, and a test compares the outputs.
"""

import copy
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, max_pool2d
from torch.nn.utils.fusion import fuse_conv_bn_eval

from pes_models.config.backbones import BACKBONES, DEFAULT_BACKBONE
from pes_models.networks.batch_norm import BatchNorm, Statistics


def _shortcut(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    if inputs == outputs:
        return nn.Sequential()
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), BatchNorm(outputs))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = BatchNorm(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = BatchNorm(outputs)
        self.downsample = _shortcut(inputs, outputs, stride)

    def forward(self, maps: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu_()))
        return residual.add_(self.downsample(maps)).relu_()


class Bottleneck(nn.Module):
    """With `averaged`, an average over cells takes the place of each stride."""

    def __init__(self, inputs: int, outputs: int, stride: int, averaged: bool) -> None:
        super().__init__()
        self.pool = nn.AvgPool2d(stride) if averaged and stride > 1 else nn.Identity()
        width, stride = outputs // 4, 1 if averaged else stride
        self.conv1 = nn.Conv2d(inputs, width, 1, bias=False)
        self.bn1 = BatchNorm(width)
        self.conv2 = nn.Conv2d(width, width, 3, stride, 1, bias=False)
        self.bn2 = BatchNorm(width)
        self.conv3 = nn.Conv2d(width, outputs, 1, bias=False)
        self.bn3 = BatchNorm(outputs)
        self.downsample = _shortcut(inputs, outputs, stride)

    def forward(self, maps: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu_())).relu_()
        residual = self.bn3(self.conv3(self.pool(residual)))
        return residual.add_(self.downsample(self.pool(maps))).relu_()


class Trunk(nn.Module):
    """RGB (B, size, size, 3) from 0 to 255 to features (B, side * side, channels), row by row.

    It is cut after `stages` of the ResNet's four layers: by default two if it is `frozen`.
    """

    pixel_mean: Tensor
    pixel_scale: Tensor

    def __init__(
        self, frozen: bool, backbone: str = DEFAULT_BACKBONE, stages: int | None = None
    ) -> None:
        super().__init__()
        self.frozen = frozen
        self.backbone = backbone
        self.stages = stages or (2 if frozen else 4)
        self.statistics: Statistics = "stored"
        shape = BACKBONES[backbone]
        self._clip = shape.clip
        mean, std = (shape.pixel_mean, shape.pixel_std) if frozen else ((0.0,) * 3, (1.0,) * 3)
        self.register_buffer("pixel_mean", 255 * torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("pixel_scale", 1 / (255 * torch.tensor(std).view(3, 1, 1)))
        self.conv1 = nn.Conv2d(*((3, 32, 3, 2, 1) if shape.clip else (3, 64, 7, 2, 3)), bias=False)
        self.bn1 = BatchNorm(self.conv1.out_channels)
        if shape.clip:
            self.conv2 = nn.Conv2d(32, 32, 3, 1, 1, bias=False)
            self.bn2 = BatchNorm(32)
            self.conv3 = nn.Conv2d(32, 64, 3, 1, 1, bias=False)
            self.bn3 = BatchNorm(64)
        self.channels = 64
        for stage, count in enumerate(shape.blocks[: self.stages]):
            layer, width = nn.Sequential(), (256 if shape.bottleneck else 64) << stage
            for index in range(count):
                sizes = (self.channels, width, 2 if stage and not index else 1)
                layer.append(Bottleneck(*sizes, shape.clip) if shape.bottleneck else Block(*sizes))
                self.channels = width
            self.add_module(f"layer{stage + 1}", layer)
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
        self.requires_grad_(not frozen)
        self.train()

    def train(self, mode: bool = True) -> "Trunk":
        return super().train(mode and not self.frozen)

    def normalise_by(self, statistics: Statistics) -> None:
        for module in self.modules():
            if isinstance(module, Trunk | BatchNorm):
                module.statistics = statistics

    def side(self, image_size: int) -> int:
        if self._clip:
            return (image_size + 1) // (2 << self.stages)
        return -(-image_size // (2 << self.stages))

    def forward(self, images: Tensor) -> Tensor:
        pixels = (images.permute(0, 3, 1, 2).float() - self.pixel_mean) * self.pixel_scale
        maps = self.bn1(self.conv1(pixels.to(self.conv1.weight.dtype)))
        if self._clip:
            maps = self.bn3(self.conv3(self.bn2(self.conv2(maps.relu_())).relu_()))
            maps = avg_pool2d(maps.relu_(), 2)
        else:
            # The usual order is ReLU, then pooling. This gives the same on a quarter of the values.
            maps = max_pool2d(maps, 3, 2, 1).relu()
        for stage in range(self.stages):
            maps = self.get_submodule(f"layer{stage + 1}")(maps)
        return maps.permute(0, 2, 3, 1).flatten(1, 2)

    def folded(self, dtype: torch.dtype) -> "Trunk":
        """A faster copy for inference, with each BatchNorm folded into its convolution.

        Statistics that follow the scene cannot be folded, and keep their precision.
        """
        trunk = copy.deepcopy(self).eval()
        if self.statistics != "stored":
            return trunk
        for parent in list(trunk.modules()):
            parent_children = list(parent.named_children())
            for (name, conv), (norm_name, norm) in pairwise(parent_children):
                if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    fused = fuse_conv_bn_eval(conv, norm)
                    setattr(parent, name, fused.to(dtype, memory_format=torch.channels_last))  # type: ignore[call-overload]
                    setattr(parent, norm_name, nn.Identity())
        return trunk
