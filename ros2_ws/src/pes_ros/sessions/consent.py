"""An operator's press, for as long as it may still move the arm."""

from pes_ros.control.commands import PRESS_LASTS_S
from pes_ros.sessions.link import Link


class Consent:
    """It expires, and does not outlive a stop, a disarming, a takeover or the gate's restart.

    `source` may still have the arm when it is given.
    """

    def __init__(self, link: Link, source: str | None = None) -> None:
        self._link = link
        self._source = source
        self._epoch = link.gate.epoch
        self._ends_s = link.now().steady_s + PRESS_LASTS_S

    def stands(self) -> bool:
        gate = self._link.gate
        free = gate.mode in ("holding", "driving") and gate.source in (None, self._source)
        return free and gate.epoch == self._epoch and self._link.now().steady_s <= self._ends_s
