"""ResNet-18 as an image trunk: PIE-G's frozen first half, or the paper's whole, trained one.

It is written out because importing timm or torchvision would add seconds to every start of a
policy. The parameter names are theirs, and a test compares the outputs.
"""

import copy
import os
from itertools import pairwise
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from pes_models.errors import InputError

PRETRAINED_MODEL = "timm/resnet18.a1_in1k"
WEIGHTS_FILE = "model.safetensors"
WEIGHTS_VARIABLE = "PES_TRUNK_WEIGHTS"
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, maps: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu_()))
        return residual.add_(self.downsample(maps)).relu_()


class Trunk(nn.Module):
    """uint8 RGB (B, size, size, 3) to features (B, side * side, channels), row by row."""

    pixel_mean: Tensor
    pixel_scale: Tensor

    def __init__(self, frozen: bool) -> None:
        super().__init__()
        self.frozen = frozen
        self.stages = 2 if frozen else 4
        mean, std = (IMAGENET_MEAN, IMAGENET_STD) if frozen else ((0.0,) * 3, (1.0,) * 3)
        self.register_buffer("pixel_mean", 255 * torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("pixel_scale", 1 / (255 * torch.tensor(std).view(3, 1, 1)))
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.channels = 64
        for stage in range(self.stages):
            width = 64 << stage
            layer = nn.Sequential(Block(self.channels, width), Block(width, width))
            self.add_module(f"layer{stage + 1}", layer)
            self.channels = width
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
        self.requires_grad_(not frozen)
        self.train()

    def train(self, mode: bool = True) -> "Trunk":
        return super().train(mode and not self.frozen)

    def side(self, image_size: int) -> int:
        return -(-image_size // (2 << self.stages))

    def forward(self, images: Tensor) -> Tensor:
        pixels = (images.permute(0, 3, 1, 2).float() - self.pixel_mean) * self.pixel_scale
        maps = self.bn1(self.conv1(pixels.to(self.conv1.weight.dtype)))
        # The usual order is ReLU, then pooling. This gives the same on a quarter of the values.
        maps = nn.functional.max_pool2d(maps, 3, 2, 1).relu()
        for stage in range(self.stages):
            maps = self.get_submodule(f"layer{stage + 1}")(maps)
        return maps.permute(0, 2, 3, 1).flatten(1, 2)

    def folded(self, dtype: torch.dtype) -> "Trunk":
        """A faster copy for inference, with each BatchNorm folded into its convolution."""
        trunk = copy.deepcopy(self).eval()
        for parent in list(trunk.modules()):
            parent_children = list(parent.named_children())
            for (name, conv), (norm_name, norm) in pairwise(parent_children):
                if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    fused = fuse_conv_bn_eval(conv, norm)
                    setattr(parent, name, fused.to(dtype, memory_format=torch.channels_last))  # type: ignore[call-overload]
                    setattr(parent, norm_name, nn.Identity())
        return trunk


def load_pretrained(trunk: Trunk) -> None:
    """Give a frozen trunk its ImageNet weights, which are downloaded once."""
    path = _pretrained_file()
    try:
        weights = load_file(path) | dict(trunk.named_buffers(recurse=False))
        trunk.load_state_dict({name: weights[name] for name in trunk.state_dict()})
    except (OSError, SafetensorError, KeyError, RuntimeError) as error:
        raise InputError(
            f"{path} does not hold ResNet-18 weights ({error}). "
            f"Set {WEIGHTS_VARIABLE} to a copy of {PRETRAINED_MODEL}, or of its {WEIGHTS_FILE}."
        ) from error


def _pretrained_file() -> Path:
    if chosen := os.environ.get(WEIGHTS_VARIABLE):
        return Path(chosen) / WEIGHTS_FILE if Path(chosen).is_dir() else Path(chosen)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(PRETRAINED_MODEL, WEIGHTS_FILE)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(PRETRAINED_MODEL, WEIGHTS_FILE))
    except Exception as error:  # The client's errors share no base class.
        raise InputError(
            f"Could not download {PRETRAINED_MODEL} from Hugging Face ({error}). Connect this "
            f"machine once, or set {WEIGHTS_VARIABLE} to a folder with its {WEIGHTS_FILE}."
        ) from error
