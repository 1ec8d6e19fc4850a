"""What the commands that show and edit datasets share."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.options import comma_list
from pes_models.errors import InputError

AnchorFiles = Annotated[
    list[Path] | None,
    typer.Option(help="An anchor set to check, besides those in or above a dataset. Repeatable."),
]

Crop = Annotated[
    list[str] | None,
    typer.Option(
        help="X,Y,WIDTH,HEIGHT in the full frames, or CAMERA=X,Y,WIDTH,HEIGHT for each camera to "
        "change. Default: as recorded."
    ),
]
Size = Annotated[int | None, typer.Option(help="The images' side in pixels. Default: as recorded.")]


def crops(texts: list[str] | None) -> list[int] | dict[str, list[int]] | None:
    """The values of `--crop`: one region for all cameras, or some by name."""
    regions: dict[str, list[int]] = {}
    for text in texts or ():
        name, _, numbers = text.rpartition("=")
        if not re.fullmatch(r"\d{1,6}(,\d{1,6}){3}", numbers.replace(" ", "")):
            raise InputError(f"Cannot read --crop '{text}'. Write it as front=80,0,480,480.")
        if name in regions or (regions and "" in (name, *regions)):
            raise InputError(
                "Two --crop apply to one camera. Give each as CAMERA=X,Y,WIDTH,HEIGHT."
            )
        regions[name] = [int(number) for number in numbers.replace(" ", "").split(",")]
    return regions.get("") or regions or None


def positions(text: str) -> list[int]:
    """The episode numbers in `--only`: `3,10-12` gives 3, 10, 11 and 12."""
    chosen: list[int] = []
    for item in comma_list(text):
        span = re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", item)
        if not span or int(span[1]) > int(span[2] or span[1]):
            raise InputError(f"Cannot read --only '{text}'. Give numbers, such as 3,17 or 0-9.")
        chosen += range(int(span[1]), int(span[2] or span[1]) + 1)
    return chosen


def warn(warnings: Iterable[str]) -> None:
    """Print warnings on stderr."""
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)
