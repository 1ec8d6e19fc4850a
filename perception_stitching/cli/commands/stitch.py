from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.options import Force, Json
from perception_stitching.cli.output import show


def command(
    base: Annotated[Path, typer.Argument(help="The policy to keep.")],
    donor: Annotated[Path, typer.Argument(help="The policy whose encoder knows the new camera.")],
    slot: Annotated[int, typer.Option(help="The slot to replace, numbered from 1.")],
    out: Annotated[Path, typer.Option(help="The policy folder to write.")],
    plain: Annotated[
        bool, typer.Option("--plain", help="Do not align on the anchors, as in the paper.")
    ] = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Give BASE the encoder that DONOR has in one slot, with no training.

    Example: pes stitch policy1 policy2 --slot 2 --out stitched
    """
    from perception_stitching.operations.stitch import stitch

    report = stitch(base, donor, out, slot=slot, plain=plain, force=force)
    cameras = ", ".join(one["camera"] for one in report["slots"])
    show(report, as_json, f"Wrote {out}, with the cameras {cameras}.")
