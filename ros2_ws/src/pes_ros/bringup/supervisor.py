"""Starts a scenario's nodes without the `launch` package, and stops them together."""

import importlib.util
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Self

from pes_models.errors import InputError
from pes_models.extras import install_command
from pes_ros.bringup.scenarios import NodeSpec

_QUIET_WAIT_S = 5.0


def require_ros() -> None:
    """Raise InputError if rclpy is missing."""
    if importlib.util.find_spec("rclpy") is None:
        raise InputError(
            f"ROS 2 was not found. Source a Jazzy installation, or run `{install_command('ros')}`."
        )


def command_line(node: NodeSpec) -> list[str]:
    """The command that starts a node."""
    arguments = ["--ros-args", "--disable-external-lib-logs", "-r", f"__node:={node.name}"]
    if node.namespace:
        arguments += ["-r", f"__ns:=/{node.namespace.strip('/')}"]
    for name, target in node.remappings:
        arguments += ["-r", f"{name}:={target}"]
    for name, value in node.parameters.items():
        arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    return [sys.executable, "-m", "pes_ros.nodes", node.executable, *arguments]


class Graph:
    """The running nodes. Leaving the `with` block stops them in order, so the gate goes first."""

    def __init__(self, nodes: Sequence[NodeSpec], log: IO[bytes] | None = None) -> None:
        require_ros()
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._nodes = nodes
        try:
            for node in nodes:
                self.processes[node.name] = subprocess.Popen(
                    command_line(node),
                    env={**os.environ, **node.environment, "PES_SUPERVISOR_PID": str(os.getpid())},
                    stdin=subprocess.DEVNULL,
                    stdout=log or sys.__stderr__,
                    stderr=log,
                    # Its own group keeps Ctrl-C from reaching it out of order.
                    process_group=0,
                )
        except BaseException:
            self.stop()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def exited(self) -> tuple[str, int] | None:
        """The name and exit status of an essential node that has ended."""
        for node in self._nodes:
            if (status := self.processes[node.name].poll()) is not None and node.essential:
                return node.name, status
        return None

    def wait(self) -> tuple[str, int]:
        while (ended := self.exited()) is None:
            time.sleep(0.02)
        return ended

    def stop(self) -> None:
        started = list(zip(self._nodes, self.processes.values(), strict=False))
        for group in (started[:1], started[1:]):
            for _, process in group:
                process.terminate()
            for node, process in group:
                if not _ends_within(process, _QUIET_WAIT_S):
                    print(f"Waiting for {node.name} to finish.", file=sys.stderr, flush=True)
                if not _ends_within(process, node.grace_s - _QUIET_WAIT_S):
                    process.kill()
                    process.wait()


def _ends_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None
