"""Options that policies and agents share, as they share the trunk and the augmentations."""

from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.options import comma_list
from pes_models.config.backbones import BACKBONES

Backbone = Annotated[str, typer.Option(help=f"The trunk: {', '.join(BACKBONES)}.")]
Weights = Annotated[
    str | None,
    typer.Option(
        help="A file or a Hugging Face model, with ImageNet, MoCo, R3M or CLIP weights.",
        show_default="the backbone's usual ones",
    ),
]
Device = Annotated[str, typer.Option(help="cpu, cuda or cuda:N. auto takes a GPU if one works.")]
Overlays = Annotated[
    Path | None,
    typer.Option(help="A folder of pictures to overlay.", show_default="generated ones"),
]


def augmentation_list(text: str) -> list[str]:
    """The names in `--augment`."""
    return [] if text == "none" else comma_list(text)
