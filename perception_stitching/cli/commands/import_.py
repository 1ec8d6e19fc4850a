from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.options import Force, Json, comma_list
from perception_stitching.cli.output import show, working


def command(
    file: Annotated[Path, typer.Argument(help="A raw demonstration file of robosuite 1.4 or 1.5.")],
    out: Annotated[Path, typer.Option(help="The dataset folder to write.")],
    cameras: Annotated[
        str | None,
        typer.Option(help="Sim cameras to draw it from.", show_default="frontview,agentview"),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Make a dataset from another tool's recordings.

    Example: pes import demo.hdf5 --cameras frontview,agentview --out data/imported
    """
    from perception_stitching.operations.import_dataset import import_dataset

    names = None if cameras is None else comma_list(cameras)
    with working() as progress:
        report = import_dataset(file, out, cameras=names, force=force, progress=progress)
    text = (
        f"Wrote {report['episodes']} episodes ({report['steps']} steps, "
        f"{report['successes']} successful) to {out}."
    )
    if report.get("clipped_actions"):
        text += f" {report['clipped_actions']} actions were outside [-1, 1] and were clipped."
    show(report, as_json, text)
