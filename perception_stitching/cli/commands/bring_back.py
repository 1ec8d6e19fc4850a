from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.dataset_options import warn
from perception_stitching.cli.options import Json
from perception_stitching.cli.output import show


def command(
    episodes: Annotated[list[Path], typer.Argument(help="Files in a dataset's folder `removed`.")],
    as_json: Json = False,
) -> None:
    """Return episodes that were set aside to their dataset. Nothing is overwritten.

    Example: pes bring-back demos/removed/episode_000003.h5
    """
    from perception_stitching.operations.bring_back import bring_back

    report = bring_back(episodes)
    count = len(report["brought_back"])
    show(report, as_json, f"Brought back {count}; {report['path']} has {report['episodes']}.")
    warn(report["warnings"])
