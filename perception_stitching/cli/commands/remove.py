from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.dataset_options import AnchorFiles, warn
from perception_stitching.cli.options import Json
from perception_stitching.cli.output import show


def command(
    episodes: Annotated[list[Path], typer.Argument(help="Episode files of one dataset.")],
    anchors: AnchorFiles = None,
    as_json: Json = False,
) -> None:
    """Take episodes out of a dataset. They move into its folder `removed`; nothing is deleted.

    Example: pes remove demos/episode_000003.h5 demos/episode_000017.h5
    """
    import shlex

    from perception_stitching.operations.remove import remove

    report = remove(episodes, anchors=anchors or ())
    checked = ", ".join(report["anchor_sets"]) or "none found. Name yours with --anchors"
    lines = [
        f"Removed {len(report['removed'])}; {report['path']} has {report['episodes']} left.",
        f"Anchor sets checked: {checked}.",
        f"To undo: {shlex.join(['pes', 'bring-back', *report['removed']])}",
    ]
    show(report, as_json, "\n".join(lines))
    warn(report["warnings"])
