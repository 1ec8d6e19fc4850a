"""Starts a scenario's nodes without the `launch` package, and stops them together."""

import importlib.util
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from typing_extensions import Self

from pes_models.errors import InputError
from pes_models.extras import install_command
from pes_models.system import OWN_GROUP, module_command
from pes_ros.bringup.scenarios import NodeSpec

_CONSOLE_GRACE_S = 30.0
_QUIET_WAIT_S = 5.0


def require_ros() -> None:
    """Raise InputError if rclpy is missing."""
    if importlib.util.find_spec("rclpy") is None:
        raise InputError(
            f"ROS 2 was not found. Source an installation, or run `{install_command('ros')}`."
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
    return module_command("pes_ros.nodes", node.executable, *arguments)


class Graph:
    """The running nodes. Leaving the `with` block stops them in order, so the gate goes first."""

    def __init__(
        self,
        nodes: Sequence[NodeSpec],
        log: IO[bytes] | Mapping[str, IO[bytes]] | None = None,
        folder: Path | None = None,
    ) -> None:
        """`log` is one file for all, or one for each name. `folder` is their working directory."""
        require_ros()
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._nodes = nodes
        try:
            for node in nodes:
                own_log = log[node.name] if isinstance(log, Mapping) else log
                self.processes[node.name] = subprocess.Popen(
                    command_line(node),
                    env={**os.environ, **node.environment, "PES_SUPERVISOR_PID": str(os.getpid())},
                    stdin=subprocess.DEVNULL,
                    cwd=folder,
                    stdout=own_log or sys.__stderr__,
                    stderr=own_log,
                    # Its own group keeps Ctrl-C from reaching it out of order.
                    **OWN_GROUP,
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


@contextmanager
def beside(command: Sequence[str] | None) -> Iterator[None]:
    """Run the console's command, if there is one, for the block. Its end changes nothing."""
    if command is None:
        yield
        return
    process = subprocess.Popen(
        command,
        env={**os.environ, "PES_SUPERVISOR_PID": str(os.getpid())},
        stdin=subprocess.DEVNULL,
        **OWN_GROUP,
    )
    try:
        yield
    finally:
        process.terminate()
        if not _ends_within(process, _CONSOLE_GRACE_S):
            process.kill()
            process.wait()


def _ends_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None
