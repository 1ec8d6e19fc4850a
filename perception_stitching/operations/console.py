"""Serve the operator's console."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from perception_stitching.console.desk import Desk
from perception_stitching.console.folder import WorkFolder
from perception_stitching.console.server import LOOPBACK, Server


def console(
    folder: str | Path = ".",
    *,
    port: int | None = None,
    host: str = LOOPBACK,
    sim: bool = False,
    listening: Callable[[dict[str, Any]], None] = lambda report: print(report["url"], flush=True),
) -> dict[str, Any]:
    """Serve the work in `folder` until Ctrl-C. `listening` gets the report as soon as it does.

    With `sim`, it starts a simulated robot that records into `demos`. A scenario that the console
    started ends with it, and `ended` then tells how.
    """
    with Server(Desk(WorkFolder(folder)), port, host) as server:
        if sim:
            server.desk.start_scenario("record", {"rig": "sim", "out": "demos", "arm": True})
        report = {"url": server.url + "#record" * sim, "folder": str(server.desk.folder.root)}
        listening(report)
        server.wait()
    return report | {"ended": server.desk.launcher.ended}
