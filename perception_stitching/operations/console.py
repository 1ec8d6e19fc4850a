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
    listening: Callable[[dict[str, Any]], None] = lambda report: print(report["url"], flush=True),
) -> dict[str, Any]:
    """Serve the work in `folder` until Ctrl-C. `listening` gets the report as soon as it does."""
    with Server(Desk(WorkFolder(folder)), port, host) as server:
        report = {"url": server.url, "folder": str(server.desk.folder.root)}
        listening(report)
        server.wait()
    return report
