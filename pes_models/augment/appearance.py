"""Appearance augmentations, which leave everything in place: overlay and random convolution."""

import hashlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from pes_models.augment.pictures import OverlayPictures, shows_pictures
from pes_models.errors import InputError, require_choice

AUGMENTATIONS = ("overlay", "conv")


class Augmentation:
    """One kind of augmentation. `overlays` is a folder of pictures, or None to generate them."""

    def __init__(self, kind: str, overlays: str | None = None) -> None:
        self.kind = kind
        self.pictures = OverlayPictures(overlays if kind == "overlay" else None)

    @cached_property
    def key(self) -> str:
        """A cache key, which changes with anything that changes the results for one seed."""
        files = self.pictures.files
        listing = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return hashlib.sha256(repr((self.kind, listing)).encode()).hexdigest()

    def draw(self, count: int, size: int, random: np.random.Generator) -> Tensor:
        """`count` random samples for frames of that size: overlay pictures, or kernels."""
        if self.kind == "conv":
            return torch.from_numpy(random.standard_normal((count, 3, 3, 3, 3), np.float32))
        return torch.from_numpy(np.stack([self.pictures.draw(size, random) for _ in range(count)]))

    def apply(self, clips: Tensor, samples: Tensor) -> Tensor:
        """Augment uint8 clips (B, T, size, size, 3). The T frames of a clip share one sample."""
        return (convolve if self.kind == "conv" else overlay)(clips, samples.to(clips.device))

    def restyled(self, frames: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """uint8 frames (N, size, size, 3), each with a sample of its own."""
        samples = self.draw(len(frames), frames.shape[1], random)
        return self.apply(torch.from_numpy(frames)[:, None], samples)[:, 0].numpy()


def augmentations_named(
    kinds: tuple[str, ...], overlays: str | None, also: Sequence[str] = ()
) -> list[Augmentation]:
    """The augmentations of these kinds, but for those that the caller `also` knows."""
    for kind in kinds:
        require_choice("augmentation", kind, [*also, *AUGMENTATIONS])
    if overlays and not shows_pictures(kinds):
        raise InputError("--overlays needs `--augment overlay`. Add that, or drop --overlays.")
    return [Augmentation(kind, overlays) for kind in kinds if kind not in also]


def overlay(clips: Tensor, pictures: Tensor) -> Tensor:
    """Half of each frame and half of its clip's picture (B, size, size, 3)."""
    return ((clips.short() + pictures.unsqueeze(1) + 1) >> 1).byte()


def convolve(clips: Tensor, kernels: Tensor) -> Tensor:
    """A sigmoid of each clip, from 0 to 1, under its kernel (B, 3 out, 3 in, 3, 3)."""
    count = len(clips)
    pixels = clips.permute(1, 0, 4, 2, 3).flatten(1, 2) / 255
    padded = nn.functional.pad(pixels, (1, 1, 1, 1), mode="replicate")
    mixed = nn.functional.conv2d(padded, kernels.flatten(0, 1), groups=count)
    levels = mixed.sigmoid_().mul_(255).round_().byte()
    return levels.unflatten(1, (count, 3)).permute(1, 0, 3, 4, 2).contiguous()
