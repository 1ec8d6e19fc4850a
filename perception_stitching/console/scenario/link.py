"""The server's end of the link: a child process that is a client of the scenario's graph."""

import itertools
import json
import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from pathlib import Path
from typing import Any

from pes_models.errors import InputError
from pes_ros.console_pipe import Message, packed, unpacked

NO_LINK = "The console has no link to the robot just now."
_SILENT_S = 2.0
_RESTART_S = 1.0
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


class Link:
    """Keeps the process running until it is closed. No method waits for it, apart from `close`."""

    def __init__(
        self, about: dict[str, Any], folder: Path, on_frame: Callable[[Message, bytes], None]
    ) -> None:
        self.state: dict[str, Any] = {}
        self._about, self._folder, self._on_frame = about, folder, on_frame
        self._heard_s = 0.0
        self._ids = itertools.count()
        self._asked: dict[int, Future[Message]] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._keep_running, daemon=True)
        self._thread.start()

    @property
    def is_up(self) -> bool:
        return time.monotonic() < self._heard_s + _SILENT_S

    def send(self, order: Message) -> None:
        """A short write to a pipe is whole or nothing."""
        if len(data := packed(order)) > select.PIPE_BUF:
            raise InputError("That request is too long.")
        with self._lock:
            if not (self._process and self._process.stdin) or self._process.stdin.closed:
                raise InputError(NO_LINK)
            try:
                os.write(self._process.stdin.fileno(), data)
            except OSError:
                raise InputError(NO_LINK) from None

    def ask(self, order: Message) -> Future[Message]:
        """The answer has `success` and a `message`. Cancel it to stop waiting."""
        number, answer = next(self._ids), Future[Message]()
        self._asked[number] = answer
        answer.add_done_callback(lambda _: self._asked.pop(number, None))
        try:
            self.send(order | {"id": number})
        except InputError as error:
            answer.set_result({"success": False, "message": str(error)})
        return answer

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            if (process := self._process) and process.stdin:
                process.stdin.close()
        self._thread.join(_SILENT_S)
        if process:
            process.kill()
        self._thread.join()

    def _keep_running(self) -> None:
        """One that cannot even start must not take the processor from the nodes."""
        wait_s = 0.0
        while not self._closed.wait(wait_s):
            before = self.state
            self._run()
            wait_s = _RESTART_S + 2 * wait_s * (self.state is before)

    def _run(self) -> None:
        (reports, reports_end), (frames, frames_end) = os.pipe(), os.pipe()
        ends = (reports_end, frames_end)
        command = [sys.executable, "-m", "pes_ros.nodes.clients.console", json.dumps(self._about)]
        with self._lock:
            self._process = process = subprocess.Popen(
                [*command, *map(str, ends)],
                cwd=self._folder,
                env={**os.environ, **_ONE_THREAD, "PYTHONSAFEPATH": "1"},
                stdin=subprocess.PIPE,
                stdout=sys.__stderr__,
                pass_fds=ends,
                process_group=0,
            )
            assert process.stdin
            os.set_blocking(process.stdin.fileno(), False)
            if self._closed.is_set():
                process.kill()
        for end in ends:
            os.close(end)
        threading.Thread(target=self._read_frames, args=(frames,), daemon=True).start()
        with open(reports, "rb") as pipe:
            for message, _ in unpacked(pipe):
                if "state" in message:
                    self.state, self._heard_s = message["state"], message["at_s"]
                elif answer := self._asked.get(message["id"]):
                    _settle(answer, message)
        with self._lock:
            process.stdin.close()
        self._heard_s = 0.0
        for answer in list(self._asked.values()):
            _settle(answer, {"success": False, "message": NO_LINK})
        process.wait()

    def _read_frames(self, frames: int) -> None:
        with open(frames, "rb") as pipe:
            for facts, jpeg in unpacked(pipe):
                self._on_frame(facts, jpeg)


def _settle(answer: Future[Message], message: Message) -> None:
    with suppress(InvalidStateError):
        answer.set_result(message)
