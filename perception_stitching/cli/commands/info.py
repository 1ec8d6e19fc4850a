from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.options import Json
from perception_stitching.cli.output import show, working


def command(
    path: Annotated[Path, typer.Argument(help="A dataset, an anchor file or a policy.")],
    as_json: Json = False,
) -> None:
    """Describe a dataset, an anchor set or a policy, and verify all of its checksums.

    Example: pes info stitched
    """
    import yaml

    from perception_stitching.operations.info import info

    with working() as progress:
        report = info(path, progress=progress)
    stated = {name: value for name, value in report.items() if value not in (None, [])}
    show(report, as_json, yaml.safe_dump(stated, sort_keys=False, default_flow_style=None).rstrip())
