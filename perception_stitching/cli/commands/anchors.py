from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.options import Force, Json, Seed
from perception_stitching.cli.output import show, working


def command(
    datasets: Annotated[
        list[Path], typer.Argument(help="The demonstrations, then any replays of them.")
    ],
    out: Annotated[Path, typer.Option(help="The anchor file to write.")],
    count: Annotated[int, typer.Option(help="How many anchors.")] = 256,
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Choose anchors in the first dataset, and check them in the others.

    Policies can be stitched only if they were trained with the same anchor file.

    Example: pes anchors demos replayed --out anchors.json
    """
    from perception_stitching.operations.anchors import anchors

    with working() as progress:
        report = anchors(datasets, out, count=count, seed=seed, force=force, progress=progress)
    text = "Wrote {count} anchors from {episodes} episodes to {path} (id {id})."
    show(report, as_json, text.format(**report))
