"""The ResNets that a trunk can be, and the hub models that give them their weights by default."""

from dataclasses import dataclass
from typing import Literal

BackboneName = Literal["resnet18", "resnet34", "resnet50", "clip-resnet50"]
DEFAULT_BACKBONE: BackboneName = "resnet18"
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Backbone:
    """A ResNet's shape, its usual weights, and the pixel statistics that they expect.

    `clip` is CLIP's variant: a stem of three convolutions, and averaging in place of strides.
    """

    weights: str
    blocks: tuple[int, int, int, int] = (3, 4, 6, 3)
    bottleneck: bool = False
    clip: bool = False
    pixel_mean: tuple[float, float, float] = IMAGENET_MEAN
    pixel_std: tuple[float, float, float] = IMAGENET_STD


BACKBONES: dict[str, Backbone] = {
    "resnet18": Backbone("timm/resnet18.a1_in1k", blocks=(2, 2, 2, 2)),
    "resnet34": Backbone("timm/resnet34.a1_in1k"),
    "resnet50": Backbone("timm/resnet50.a1_in1k", bottleneck=True),
    "clip-resnet50": Backbone(
        "timm/resnet50_clip.openai",
        bottleneck=True,
        clip=True,
        pixel_mean=(0.48145466, 0.4578275, 0.40821073),
        pixel_std=(0.26862954, 0.26130258, 0.27577711),
    ),
}
