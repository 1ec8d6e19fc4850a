"""When MoveIt Servo's status must stop the gate."""

import math

from pes_ros.rig.schema import Rig

_HALTS = {
    -1: "it cannot use the command. Check arm.base_frame",
    2: "the arm is near a singularity. Arm again and back away, or guide it away by hand",
    5: "a collision is near. Disarm, and guide the arm away by hand",
    6: "a joint is at its limit. Arm again and back away, or guide it back by hand",
}
# At these, Servo refuses only the way further in.
_ONE_WAY = (2, 6)
_CLEAR_S = 2.0
_ANSWER_S = 0.1
_PAUSE_S = 0.5


class ServoWatch:
    """Finds faults in MoveIt Servo's status.

    Servo repeats its last status until it gets a new command, so an old halt must not count.
    """

    def __init__(self, rig: Rig) -> None:
        self._topic = f"{rig.arm.servo_node}/status"
        self._timeout_s = rig.timeouts.state_s
        self._heard_at_s = self._commanded_at_s = -math.inf
        self._counts_from_s = math.inf
        self._halt: str | None = None
        self._told = False
        self._last_halt: int | None = None
        self._warned_at_s = -math.inf

    def on_status(self, code: int, text: str, now_s: float) -> None:
        """Take a status. A halt is kept even if it lasts for one message only."""
        self._heard_at_s = now_s
        counts = self._counts_from_s <= now_s <= self._commanded_at_s + _PAUSE_S
        if code != 0 or not counts or self._halt:
            self._warned_at_s = now_s
        elif now_s - self._warned_at_s > _CLEAR_S:
            self._last_halt = None
        # After arming again, the halt that the operator is backing away from is no news.
        if counts and code in _HALTS and not (code == self._last_halt and code in _ONE_WAY):
            self._last_halt = code
            self._halt = f"MoveIt Servo halted ({text or code}): {_HALTS[code]}"

    def on_command(self, now_s: float) -> str | None:
        """Note that a pose is sent. It gives a fault once for each arming."""
        if now_s - self._commanded_at_s > _PAUSE_S:
            self._counts_from_s = now_s + _ANSWER_S
        self._commanded_at_s = now_s
        fault = None if self._told else self._halt or self.silence(now_s)
        self._told |= fault is not None
        return fault

    def rearm(self) -> None:
        self._halt, self._told = None, False

    def silence(self, now_s: float) -> str | None:
        if now_s - self._heard_at_s <= self._timeout_s:
            return None
        return f"MoveIt Servo is silent on {self._topic}. Start it, or unpause it"
