import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from perception_stitching.cli.options import Json
from perception_stitching.cli.output import show

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def command(
    folder: Annotated[Path, typer.Argument(help="It reads and writes only here.")] = Path("."),
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="0 takes a free one. By default 8765, if it is free."),
    ] = None,
    host: Annotated[
        str, typer.Option(help="This machine's address on the lab's network, for a tablet.")
    ] = "127.0.0.1",
    sim: Annotated[
        bool, typer.Option("--sim", help="Start a simulated robot too, ready to record.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Open the console in a browser: record, train, deploy, repair and compare.

    Example: pes console runs --sim
    """
    from perception_stitching.operations.console import console

    def listening(report: dict[str, Any]) -> None:
        show(report, as_json, f"The console is at {report['url']}\nCtrl-C ends it.")
        sys.stdout.flush()

    for number in _ENDING_SIGNALS:
        signal.signal(number, _leave)
    if sim:
        folder.expanduser().mkdir(exist_ok=True)
    ended = console(folder, port=port, host=host, sim=sim, listening=listening)["ended"]
    for outcome in ended["outcomes"] if ended else ():
        print(outcome, file=sys.stderr)


def _leave(*_: object) -> None:
    """A second Ctrl-C must not cut short the stopping of an arm, or the writing of an episode."""
    for number in _ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
