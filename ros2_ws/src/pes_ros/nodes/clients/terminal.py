"""Publishes a terminal's keys as `Joy`, and prints what the graph is doing."""

import os
import select
import signal
import sys
import termios
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sensor_msgs.msg import Joy

from pes_ros.control.commands import GateStatus
from pes_ros.control.teleop.keyboard import KEYBOARD_FRAME, Keyboard
from pes_ros.nodes.base.messages import stamped
from pes_ros.nodes.base.qos import EVENTS
from pes_ros.nodes.clients.remote import Remote
from pes_ros.rig.schema import Rig
from pes_ros.topics import GATE_STATUS, SessionStatus

_PERIOD_S = 0.025
_ESCAPE = "\x1b"


def publish_keys(remote: Remote, rig: Rig, show: Callable[[str], None]) -> None:
    """Publish the keys of standard input, a terminal, until it closes or a signal comes."""
    keyboard, signals = Keyboard(), list[int]()
    # An exception raised by a handler would land inside the executor, which garbles it.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))
    with _single_keys() as terminal:
        publisher = remote.node.create_publisher(Joy, rig.teleop.topic, EVENTS)
        news = _News(remote)

        def publish(keys: Keyboard) -> None:
            axes, buttons = keys.joy(time.monotonic())
            publisher.publish(stamped(Joy(axes=axes, buttons=buttons), time.time(), KEYBOARD_FRAME))

        try:
            while not signals and (typed := _read(terminal)) is not None:
                for key in typed:
                    keyboard.type(key, time.monotonic())
                    publish(keyboard)
                publish(keyboard)
                remote.wait(lambda: False, _PERIOD_S)
                for line in news.lines():
                    show(line)
        finally:
            publish(Keyboard())


class _News:
    def __init__(self, remote: Remote) -> None:
        self._gate = remote.history(GATE_STATUS, GateStatus)
        self._sessions = {
            name: remote.history(f"{name}/status", SessionStatus)
            for name in ("recorder", "replay", "policy")
        }
        self._gate_line = ""

    def lines(self) -> Iterator[str]:
        while self._gate:
            gate = self._gate.pop(0)
            if (line := f"gate: {gate.mode} ({gate.reason})") != self._gate_line:
                self._gate_line = line
                yield line
        for name, statuses in self._sessions.items():
            while statuses:
                yield f"{name}: {statuses.pop(0).message}"


@contextmanager
def _single_keys() -> Iterator[int]:
    terminal = sys.stdin.fileno()
    before = termios.tcgetattr(terminal)
    tty.setcbreak(terminal)
    try:
        yield terminal
    finally:
        if os.isatty(terminal):
            termios.tcsetattr(terminal, termios.TCSAFLUSH, before)


def _read(terminal: int) -> str | None:
    """The keys typed since the last call. None once the terminal has closed."""
    if not select.select([terminal], [], [], 0)[0]:
        return ""
    typed = os.read(terminal, 4096).decode(errors="replace")
    # An arrow or function key is Escape and some letters, which must not count as keys.
    keys, escape, _ = typed.partition(_ESCAPE)
    return keys + escape or None
