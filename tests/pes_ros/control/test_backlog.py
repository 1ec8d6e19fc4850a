"""A gate that has fallen behind with its messages, while the robot's state still looks fresh."""

from collections import deque

import pytest

from pes_ros.control.gate import Gate, Refusal
from pes_ros.control.stops.backlog import Backlog
from tests.support.cells.cell import Cell
from tests.support.stand_ins.arm import HOME


class BusyCell(Cell):
    """Whatever is put in the gate's queue comes out `behind_s` later."""

    def __init__(self):
        self.behind_s, self._queue = 0.0, deque()
        self._backlog = Backlog(lambda mark: self._queue.append((self.time_s, mark)))
        super().__init__(deadman=True)
        self.rules = Gate(self.rig, backlog=self._backlog)
        self.wait(0.1)
        self.armed().drive("teleop", HOME.moved((0.1, 0, 0)), 1.5)
        self.rules.release("teleop", self.now())

    def tick(self, *steps):
        self._backlog.mark(self.time_s)
        while self._queue and self._queue[0][0] + self.behind_s <= self.time_s:
            self._queue.popleft()[1]()
        super().tick(*steps)


def test_homing_stops_when_a_stop_would_have_to_wait():
    cell = BusyCell()
    cell.behind_s = 0.1
    cell.request_home()
    cell.wait(1.2)
    assert cell.gate.source == "homing"
    cell.behind_s = 9
    cell.wait(cell.rig.timeouts.deadman_s)
    assert cell.gate.mode == "stopped"
    assert "behind with its messages" in cell.gate.reason


def test_old_requests_are_refused_until_the_gate_has_caught_up():
    cell = BusyCell()
    cell.behind_s = 3
    cell.wait(4)
    with pytest.raises(Refusal, match="behind"):
        cell.rules.home(cell.now())
    cell.halt("the operator stopped it")
    with pytest.raises(Refusal, match="behind"):
        cell.armed()
    cell.behind_s = 0
    cell.wait(0.05)
    cell.armed().rules.home(cell.now())
    assert cell.gate.source == "homing"
