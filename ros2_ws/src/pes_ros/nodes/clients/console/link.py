"""Takes the console's orders from standard input, and reports on the graph until that closes."""

import json
import os
import select
import signal
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from pes_ros.console_pipe import Message, packed
from pes_ros.nodes.clients.console.calls import Calls
from pes_ros.nodes.clients.console.pictures import Pictures
from pes_ros.nodes.clients.console.sticks import Sticks
from pes_ros.nodes.clients.console.watch import Watch
from pes_ros.nodes.clients.remote import Remote
from pes_ros.rig.schema import Rig
from pes_ros.timer import PeriodicTimer

_LOOK_S = 0.01
_REPORT_S = 0.05


def serve(scenario: dict[str, Any], reports_fd: int, frames_fd: int) -> None:
    """Nothing here waits for an answer, and frames have their own pipe, so Stop is not held up."""
    # It must outlast the nodes, to hear their last words.
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    arguments, orders = scenario["arguments"], _Orders()
    rig, timer = Rig.model_validate(scenario["rig_values"]), PeriodicTimer(_REPORT_S)

    def tell(message: Message) -> None:
        reports.write(packed(message))
        reports.flush()

    with (
        suppress(BrokenPipeError),
        open(reports_fd, "wb") as reports,
        Remote(scenario["environment"], arguments["namespace"].strip("/")) as remote,
        closing(Watch(remote.node, rig, scenario)) as watch,
        closing(Pictures(remote.node, rig, scenario, frames_fd)) as pictures,
        closing(Sticks(remote.node, rig)) as sticks,
    ):
        calls = Calls(remote.node, watch, tell)
        takers = {
            "stop": calls.stop,
            "call": calls.call,
            "set": calls.set_parameters,
            "frame": pictures.want,
            "steer": sticks.take,
            "look": watch.look,
        }
        while not orders.ended:
            remote.wait(orders.are_waiting, _LOOK_S)
            for order in orders.take():
                takers[order["do"]](order)
            calls.poll()
            sticks.poll()
            if timer.due():
                pictures.poll()
                tell({"state": watch.state(), "at_s": time.monotonic()})


class _Orders:
    def __init__(self) -> None:
        self.ended = False
        self._rest = b""

    def are_waiting(self) -> bool:
        return bool(select.select([0], [], [], 0)[0])

    def take(self) -> Iterator[Message]:
        if self.are_waiting():
            data = os.read(0, 1 << 16)
            *lines, self._rest = (self._rest + data).split(b"\n")
            self.ended = not data
            yield from map(json.loads, lines)
