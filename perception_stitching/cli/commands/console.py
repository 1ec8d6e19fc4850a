import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from perception_stitching.cli.options import Json
from perception_stitching.cli.output import show


def command(
    folder: Annotated[Path, typer.Argument(help="It reads and writes only here.")] = Path("."),
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="0 takes a free one. By default 8765, if it is free."),
    ] = None,
    host: Annotated[
        str, typer.Option(help="This machine's address on the lab's network, for a tablet.")
    ] = "127.0.0.1",
    as_json: Json = False,
) -> None:
    """Open the console in a browser: record, train, deploy, repair and compare.

    Example: pes console runs
    """
    from perception_stitching.operations.console import console

    def listening(report: dict[str, Any]) -> None:
        show(report, as_json, f"The console is at {report['url']}\nCtrl-C ends it.")
        sys.stdout.flush()

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    console(folder, port=port, host=host, listening=listening)
