from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.dataset_options import AnchorFiles, warn
from perception_stitching.cli.options import Force, Json
from perception_stitching.cli.output import show, working


def command(
    datasets: Annotated[list[Path], typer.Argument(help="Two or more datasets of one set-up.")],
    out: Annotated[Path, typer.Option(help="The dataset to write.")],
    anchors: AnchorFiles = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Copy several datasets into a new one. Episodes keep their ids, so replays still pair.

    Example: pes merge monday tuesday --out demos
    """
    from perception_stitching.operations.merge import merge

    with working() as progress:
        report = merge(datasets, out, anchors=anchors or (), force=force, progress=progress)
    lines = [f"Wrote {report['episodes']} episodes ({report['steps']} steps) to {out}."]
    lines += [f"Left out as a duplicate: {file}" for file in report["duplicates"]]
    lines += [f"Left out as damaged: {one['file']}" for one in report["damaged"]]
    show(report, as_json, "\n".join(lines))
    warn(report["warnings"])
