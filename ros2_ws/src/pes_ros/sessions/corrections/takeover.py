"""A takeover's rules: what ends its trial, and which press hands the arm back to the policy."""

import math

from pes_ros.control.commands import GateStatus
from pes_ros.sessions.button_press import ButtonPress
from pes_ros.sessions.session_io import Interrupted, SessionIO

IDLE_S = 60.0
"""A trial ends once nobody has driven for so long. Until then, every step is kept in memory."""
_OVERTAKING_S = 0.25
"""Buttons and the gate's status travel apart, so one may overtake the other by this much."""


class Takeover:
    """The time from teleop's taking the arm until the hand-back. `before` is the gate before it.

    The operator may let go and take the arm again any number of times. Only start hands back.
    """

    def __init__(self, io: SessionIO, before: GateStatus) -> None:
        self.lapsed = False
        self._io, self._before = io, before
        self._epoch = io.gate.epoch
        self._taken_s = self._driven_s = io.now().steady_s
        self._press: ButtonPress | None = None
        self._pressed_s = -math.inf

    def watch(self) -> None:
        """Raise Interrupted if the trial cannot go on. Call it at every step."""
        gate, now_s = self._io.gate, self._io.now().steady_s
        if gate.mode in ("stopped", "disarmed"):
            raise Interrupted(gate.reason)
        if gate.armed_epoch != self._before.armed_epoch:
            raise Interrupted("the gate was stopped, and armed again")
        routed = gate.routes_finished != self._before.routes_finished
        if routed or gate.source not in (None, "teleop", "policy"):
            raise Interrupted(f"{gate.source or 'homing'} took over")
        if gate.epoch != self._epoch:
            self._epoch, self._taken_s = gate.epoch, now_s
        if gate.source == "teleop":
            self._driven_s = now_s
        elif now_s > self._driven_s + IDLE_S:
            raise Interrupted(f"nobody drove for {IDLE_S:g} s")

    def press_start(self) -> None:
        """Take a press of start, unless it may be from before the operator last took the arm."""
        io, now_s = self._io, self._io.now().steady_s
        # In lockstep no time passes while nobody drives.
        self.lapsed = now_s < self._taken_s + _OVERTAKING_S and not io.rig.stands_in_for_operator
        self._press, self._pressed_s = None if self.lapsed else ButtonPress(io, "teleop"), now_s

    def is_handed_back(self) -> bool:
        """Whether the policy may drive now. A press is void if the operator went on steering."""
        if self._press is None:
            return False
        if not self._press.is_valid() or self._driven_s > self._pressed_s + _OVERTAKING_S:
            self._press, self.lapsed = None, True
            return False
        return self._io.gate.ready
