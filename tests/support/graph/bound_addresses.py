"""Joins the graph that the environment names, and prints the local address of each own socket.

It is a process of its own, because the suite's also holds connections to the model hub.
"""

import os
from contextlib import suppress
from pathlib import Path

from pes_ros.nodes.clients.remote import Remote


def bound_addresses():
    own = set()
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            own.add(os.readlink(descriptor))
    tables = [Path("/proc/self/net", name) for name in ("udp", "udp6", "tcp", "tcp6")]
    lines = [line for table in tables if table.exists() for line in table.read_text().splitlines()]
    sockets = [row for row in map(str.split, lines) if f"socket:[{row[9]}]" in own]
    return {row[1].partition(":")[0] for row in sockets}


if __name__ == "__main__":
    with Remote({}):
        print(*bound_addresses())
