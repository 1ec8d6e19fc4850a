"""The newest frame of each stream, which all viewers share."""

import threading
import time
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pes_ros.console_pipe import Message

_FRESH_S = 0.1


@dataclass(frozen=True, eq=False)
class Frame:
    """`facts` has `width`, `height`, `crop`, `stamp_s` and `still`, or else the `problem`."""

    jpeg: bytes
    facts: dict[str, Any]
    received_s: float


class Frames:
    """Hands each frame to whoever waits for its stream. Nothing queues."""

    def __init__(self) -> None:
        self._newest: dict[str, Frame] = {}
        self._waiting: dict[Future[Frame], str] = {}
        self._lock = threading.RLock()

    def after(self, stream: str, seen: Frame | None) -> Future[Frame]:
        """A frame that is not the one `seen`. Cancel it to stop waiting."""
        answer = Future[Frame]()
        with self._lock:
            frame = self._newest.get(stream)
            lasts = frame and (
                frame.facts.get("still") or time.monotonic() < frame.received_s + _FRESH_S
            )
            if frame and lasts and frame is not seen:
                answer.set_result(frame)
            else:
                self._waiting[answer] = stream
                answer.add_done_callback(self._forget)
        return answer

    def add(self, facts: Message, jpeg: bytes) -> None:
        stream = facts.pop("stream")
        with self._lock:
            self._newest[stream] = frame = Frame(jpeg, facts, time.monotonic())
            answers = [answer for answer, name in self._waiting.items() if name == stream]
        for answer in answers:
            with suppress(InvalidStateError):
                answer.set_result(frame)

    def _forget(self, answer: Future[Frame]) -> None:
        with self._lock:
            del self._waiting[answer]
