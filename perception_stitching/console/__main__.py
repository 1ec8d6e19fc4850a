"""A scenario's own console. Its argument is the scenario's description, as JSON."""

import json
import os
import signal
import sys
import time

from perception_stitching.console.desk import Desk
from perception_stitching.console.folder import WorkFolder
from perception_stitching.console.server import Server
from pes_models.errors import InputError


def main(description: str) -> None:
    """Serve the working directory until a signal comes, or `pes up` has gone."""
    about, signals = json.loads(description), list[int]()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))
    supervisor = int(os.environ.pop("PES_SUPERVISOR_PID", 0))
    port, host = (about["arguments"][f"console_{name}"] for name in ("port", "host"))
    desk = Desk(WorkFolder("."), about)
    try:
        server = Server(desk, port or None, host)
    except InputError as error:
        desk.close()
        sys.exit(f"The scenario goes on without a console. {error}")
    with server:
        print(f"The console is at {server.url}", file=sys.stderr, flush=True)
        while not signals and supervisor in (0, os.getppid()):
            time.sleep(0.1)


main(sys.argv[1])
