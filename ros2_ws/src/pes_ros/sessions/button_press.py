"""An operator's press, for as long as it may still move the arm."""

from pes_ros.control.commands import PRESS_LASTS_S
from pes_ros.sessions.session_io import SessionIO


class ButtonPress:
    """An operator's press, as a permission to move the arm.

    It expires, and does not outlive a stop, a disarming, a takeover or the gate's restart.

    `source` may still have the arm when it is given.
    """

    def __init__(self, io: SessionIO, source: str | None = None) -> None:
        self._io = io
        self._source = source
        self._epoch = io.gate.epoch
        self._ends_s = io.now().steady_s + PRESS_LASTS_S

    def is_valid(self) -> bool:
        gate = self._io.gate
        free = gate.mode in ("holding", "driving") and gate.source in (None, self._source)
        return free and gate.epoch == self._epoch and self._io.now().steady_s <= self._ends_s
