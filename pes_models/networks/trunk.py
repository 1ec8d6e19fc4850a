"""torchvision's ResNet as an image trunk: PIE-G's frozen first half, or all of it, trained."""

import copy
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, max_pool2d
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.models.resnet import BasicBlock, Bottleneck, ResNet

from pes_models.config.backbones import BACKBONES, DEFAULT_BACKBONE
from pes_models.networks.batch_norm import BatchNorm, Statistics


class ClipBottleneck(Bottleneck):
    """CLIP's block, which torchvision lacks: average pooling takes the place of each stride."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.pool: nn.Module = nn.Identity()
        if self.stride > 1:
            self.pool = nn.AvgPool2d(self.stride)
            self.conv2.stride = self.downsample[0].stride = (1, 1)

    def forward(self, maps: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu_())).relu_()
        residual = self.bn3(self.conv3(self.pool(residual)))
        shortcut = self.downsample(self.pool(maps)) if self.downsample else maps
        return residual.add_(shortcut).relu_()


class Trunk(nn.Module):
    """A ResNet, cut after `stages` of its four layers: by default two if it is `frozen`.

    It takes RGB (B, size, size, 3) from 0 to 255 to features (B, side * side, channels), by row.
    """

    pixel_mean: Tensor
    pixel_scale: Tensor

    def __init__(
        self, frozen: bool, backbone: str = DEFAULT_BACKBONE, stages: int | None = None
    ) -> None:
        super().__init__()
        self.frozen = self._pretrained = frozen
        self.backbone = backbone
        self.stages = stages or (2 if frozen else 4)
        self.statistics: Statistics = "stored"
        shape = BACKBONES[backbone]
        self._clip = shape.clip
        block = ClipBottleneck if shape.clip else Bottleneck if shape.bottleneck else BasicBlock
        self.channels = 32 * block.expansion << self.stages
        # Built without weights, so that the layers that are cut off cost nothing.
        with torch.device("meta"):
            resnet = ResNet(block, shape.blocks, norm_layer=BatchNorm)
            self.conv1, self.bn1 = resnet.conv1, resnet.bn1
            if shape.clip:
                self.conv1, self.bn1 = nn.Conv2d(3, 32, 3, 2, 1, bias=False), BatchNorm(32)
                self.conv2, self.bn2 = nn.Conv2d(32, 32, 3, 1, 1, bias=False), BatchNorm(32)
                self.conv3, self.bn3 = nn.Conv2d(32, 64, 3, 1, 1, bias=False), BatchNorm(64)
        for stage in range(1, self.stages + 1):
            self.add_module(f"layer{stage}", resnet.get_submodule(f"layer{stage}"))
        self._initialise()
        mean, std = (shape.pixel_mean, shape.pixel_std) if frozen else ((0.0,) * 3, (1.0,) * 3)
        self.register_buffer("pixel_mean", 255 * torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("pixel_scale", 1 / (255 * torch.tensor(std).view(3, 1, 1)))
        self.requires_grad_(not frozen)
        self.train()

    def _initialise(self) -> None:
        """Draw weights as torchvision does. What a seed trains depends on the order of draws."""
        modules = list(self.to_empty(device="cpu").modules())
        for module in modules:
            if isinstance(module, nn.Conv2d | BatchNorm):
                module.reset_parameters()
        for module in modules:
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")

    def train(self, mode: bool = True) -> "Trunk":
        return super().train(mode and not self._pretrained)

    def freeze(self, frozen: bool) -> None:
        """Let a pretrained trunk learn, or stop it. Its BatchNorm statistics stay either way."""
        self.frozen = frozen
        self.requires_grad_(not frozen)

    def normalise_by(self, statistics: Statistics) -> None:
        for module in self.modules():
            if isinstance(module, Trunk | BatchNorm):
                module.statistics = statistics

    def blocks(self) -> dict[str, BasicBlock | Bottleneck]:
        """The residual blocks, by name and in order."""
        modules = self.named_modules()
        return {name: one for name, one in modules if isinstance(one, BasicBlock | Bottleneck)}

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
            for (name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
                if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    fused = fuse_conv_bn_eval(conv, norm)
                    setattr(parent, name, fused.to(dtype, memory_format=torch.channels_last))  # type: ignore[call-overload]
                    setattr(parent, norm_name, nn.Identity())
        return trunk
