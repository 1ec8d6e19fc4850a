"""A module that runs for the console in a process of its own, so that the server needs no ROS."""

import json
import os
import select
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pes_models.errors import InputError
from pes_models.system import OWN_GROUP, module_command
from pes_ros.console_pipe import Message, packed, unpacked

Receiver = Callable[[Message, bytes], None]
_GRACE_S = 3.0
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


class Child:
    """Its arguments are the `job` as JSON, and a pipe's file descriptor for each of `receivers`.

    They are called from threads. It takes orders on stdin, and must end when that closes.
    """

    def __init__(
        self, module: str, job: Message, *receivers: Receiver, folder: Path | None = None
    ) -> None:
        ours, its = zip(*(os.pipe() for _ in receivers), strict=True)
        self._readers = [
            threading.Thread(target=_read, args=pair, daemon=True)
            for pair in zip(ours, receivers, strict=True)
        ]
        for reader in self._readers:
            reader.start()
        try:
            self._process = subprocess.Popen(
                module_command(module, json.dumps(job), *map(str, its)),
                cwd=folder,
                env=os.environ | _ONE_THREAD,
                stdin=subprocess.PIPE,
                stdout=sys.__stderr__,
                pass_fds=its,
                **OWN_GROUP,
            )
        finally:
            for end in its:
                os.close(end)
        assert self._process.stdin
        self._orders, self._lock = self._process.stdin, threading.Lock()
        os.set_blocking(self._orders.fileno(), False)

    def send(self, order: Message) -> bool:
        """It never waits. False if the process has ended, or is far behind with its orders."""
        # A short write to a pipe is whole or nothing.
        if len(data := packed(order)) > select.PIPE_BUF:
            raise InputError("That request is too long.")
        with self._lock, suppress(OSError, ValueError):
            return bool(os.write(self._orders.fileno(), data))
        return False

    def ends_within(self, seconds: float | None) -> bool:
        """If so, the first receiver has had all of its messages."""
        self._readers[0].join(seconds)
        return not self._readers[0].is_alive()

    def close(self, signal: int | None = None) -> int:
        """End it, sooner with a `signal`, and give its exit status."""
        with self._lock:
            self._orders.close()
        if signal and not self.ends_within(0):
            self._process.send_signal(signal)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE_S)
        self._process.kill()
        for reader in self._readers:
            reader.join()
        return self._process.wait()


def _read(end: int, receive: Receiver) -> None:
    with open(end, "rb") as pipe:
        for message, attachment in unpacked(pipe):
            receive(message, attachment)
