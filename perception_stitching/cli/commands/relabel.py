from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.dataset_options import warn
from perception_stitching.cli.options import Json
from perception_stitching.cli.output import show


def command(
    episodes: Annotated[list[Path], typer.Argument(help="Episode files of one dataset.")],
    label: Annotated[str, typer.Option(help="success, failure or unlabelled.")],
    as_json: Json = False,
) -> None:
    """Change episodes' success label, and nothing else. Training leaves failures out.

    Example: pes relabel demos/episode_000003.h5 --label failure
    """
    from perception_stitching.operations.relabel import relabel

    report = relabel(episodes, label)
    text = f"Relabelled {len(report['relabelled'])} as {label}. Replays keep their own labels."
    show(report, as_json, text)
    warn(report["warnings"])
