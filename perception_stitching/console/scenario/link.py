"""The server's end of the link: a child process that is a client of the scenario's graph."""

import itertools
import signal
import threading
import time
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from pathlib import Path
from typing import Any

from perception_stitching.console.child import Child, Receiver
from pes_models.errors import InputError
from pes_ros.console_pipe import Message

NO_LINK = "The console has no link to the robot just now."
ANSWER_S = 120.0
_MODULE = "pes_ros.nodes.clients.console"
_SILENT_S, _HUNG_S = 2.0, 6.0
_LOOK_S, _RESTART_S = 0.1, 1.0


class Link:
    """Keeps the process running until it is closed. No method waits for it, apart from `close`."""

    def __init__(self, about: dict[str, Any], folder: Path, on_frame: Receiver) -> None:
        self.state: dict[str, Any] = {}
        self._about, self._folder, self._on_frame = about, folder, on_frame
        self._heard_s = 0.0
        self._ids = itertools.count()
        self._asked: dict[int, Future[Message]] = {}
        self._stops: set[int] = set()
        self._closed = threading.Event()
        self._child: Child | None = None
        self._thread = threading.Thread(target=self._keep_running, daemon=True)
        self._thread.start()

    @property
    def is_up(self) -> bool:
        return time.monotonic() < self._heard_s + _SILENT_S

    def tell(self, order: Message) -> None:
        """For an order that has no answer, and is soon repeated. It is dropped without a link."""
        if self._child and self.is_up:
            with suppress(InputError):
                self._child.send(order)

    def ask(self, order: Message) -> Future[Message]:
        """The answer has `success` and a `message`. Cancel it to stop waiting."""
        number, answer = self._expected()
        try:
            if not (self._child and self.is_up and self._child.send(order | {"id": number})):
                raise InputError(NO_LINK)
        except InputError as error:
            _settle(answer, {"success": False, "message": str(error)})
        return answer

    def stop(self) -> Future[Message]:
        """Like `ask`, but each new process gets it again, until one has answered."""
        number, answer = self._expected()
        self._stops.add(number)
        self._send_stop(number)
        return answer

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _expected(self) -> tuple[int, Future[Message]]:
        number, answer = next(self._ids), Future[Message]()
        self._asked[number] = answer
        answer.add_done_callback(lambda _: self._asked.pop(number, None))
        return number, answer

    def _send_stop(self, number: int) -> None:
        by_s = time.monotonic() + ANSWER_S
        if self._child:
            self._child.send({"do": "stop", "id": number, "send_by_s": by_s, "answer_by_s": by_s})

    def _keep_running(self) -> None:
        """One that cannot even start must not take the processor from the nodes."""
        wait_s = 0.0
        while not self._closed.wait(wait_s):
            before = self.state
            with suppress(OSError):
                self._run()
            wait_s = _RESTART_S + 2 * wait_s * (self.state is before)

    def _run(self) -> None:
        child = Child(_MODULE, self._about, self._hear, self._on_frame, folder=self._folder)
        self._child, hung = child, False
        for number in list(self._stops):
            self._send_stop(number)
        while not (hung or child.ends_within(_LOOK_S) or self._closed.is_set()):
            hung = 0 < self._heard_s < time.monotonic() - _HUNG_S
        child.close(signal.SIGKILL if hung else None)
        self._heard_s = 0.0
        for answer in list(self._asked.values()):
            _settle(answer, {"success": False, "message": NO_LINK})

    def _hear(self, message: Message, _: bytes) -> None:
        if "state" in message:
            self.state, self._heard_s = message["state"], message["at_s"]
            return
        self._stops.discard(message["id"])
        if answer := self._asked.get(message["id"]):
            _settle(answer, message)


def _settle(answer: Future[Message], message: Message) -> None:
    with suppress(InvalidStateError):
        answer.set_result(message)
