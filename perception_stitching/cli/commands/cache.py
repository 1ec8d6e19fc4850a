from typing import Annotated

import typer

from perception_stitching.cli.options import Json
from perception_stitching.cli.output import show


def command(
    prune_days: Annotated[
        float | None, typer.Option(help="Delete cached frames that were not read for this long.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the cache's size, and prune it. What is deleted is computed again when needed.

    Example: pes cache --prune-days 30
    """
    from perception_stitching.operations.cache import cache

    report = cache(prune_days=prune_days)
    lines = [f"{size / 1e6:10,.0f} MB  {name}" for name, size in report["bytes"].items()]
    if prune_days is not None:
        lines.append(f"Freed {report['freed_bytes'] / 1e6:,.0f} MB.")
    show(report, as_json, "\n".join([report["path"], *lines]))
