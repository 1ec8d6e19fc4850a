"""The recent past of one topic."""

import math
import statistics
from collections import deque
from itertools import pairwise
from typing import Generic, TypeVar

from pes_ros.control.commands import Instant
from pes_ros.observation.stamps import OVERTAKEN_S, StampWatch
from pes_ros.rig.schema import Rig

Value = TypeVar("Value")

_STAMPS_FOR_PERIOD = 32
_ESTIMATE_EVERY = 8


class Stream(Generic[Value]):
    """Values in the order of their stamps, from which `latency_s` has been taken.

    Attributes:
        count: How many values it has taken in all.
        period_s: The usual time between stamps, or 0 before the second.
        received_s: When the newest arrived, on the steady clock.
        age_s: How old the newest was at its arrival, by the stamp that its sender gave it.
        watch: The judge of its stamps.
    """

    def __init__(
        self,
        name: str,
        rig: Rig,
        length: int,
        timeout_s: float,
        latency_s: float = 0.0,
        one_sender: bool = True,
    ) -> None:
        self.name = name
        self.watch = StampWatch(name, rig, one_sender)
        self.timeout_s = timeout_s
        self.count = 0
        self.newest_s = self.received_s = -math.inf
        self.period_s = self.age_s = 0.0
        # A simulator's stamps are exact, whatever was measured on the hardware it stands for.
        self._simulated = rig.simulated
        self._latency_s = 0.0 if rig.simulated else latency_s
        self._values: deque[tuple[float, Value]] = deque(maxlen=length)
        self._stamps: deque[float] = deque(maxlen=_STAMPS_FOR_PERIOD)

    def add(self, sent_stamp_s: float, value: Value, now: Instant) -> None:
        """Take a value. A repeated stamp is no news, so a driver that has frozen goes stale.

        Its value is of a later instant, except in a simulator, whose time can stand still.
        """
        self.watch.add(sent_stamp_s, now)
        stamp_s = sent_stamp_s - self._latency_s
        if stamp_s < self.newest_s - OVERTAKEN_S:
            # What was sent before the clock went back can no longer be matched.
            self._values.clear()
            self._stamps.clear()
        elif stamp_s <= self.newest_s:
            if stamp_s == self.newest_s and self._simulated:
                self._values[-1] = (stamp_s, value)
            return
        self._values.append((stamp_s, value))
        self._stamps.append(stamp_s)
        self.count += 1
        self.newest_s, self.received_s = stamp_s, now.steady_s
        self.age_s = now.stamp_s - sent_stamp_s
        known = len(self._stamps)
        if 1 < known < _ESTIMATE_EVERY or (known > 1 and self.count % _ESTIMATE_EVERY == 0):
            # Jitter cancels out in a mean, once the gaps of lost messages are left out.
            gaps = [new - old for old, new in pairwise(self._stamps)]
            longest_s = 1.5 * statistics.median(gaps)
            self.period_s = statistics.fmean(gap for gap in gaps if gap <= longest_s)

    @property
    def newest(self) -> Value:
        return self._values[-1][1]

    @property
    def entries(self) -> list[tuple[float, Value]]:
        """Each value that is still kept, with its stamp, oldest first."""
        return list(self._values)

    def first_after(self, stamp_s: float) -> float:
        first_s = math.inf
        for stamp, _ in reversed(self._values):
            if stamp <= stamp_s:
                break
            first_s = stamp
        return first_s

    def last_until(self, stamp_s: float) -> float:
        return next((stamp for stamp, _ in reversed(self._values) if stamp <= stamp_s), -math.inf)

    def nearest(self, stamp_s: float) -> tuple[float, Value]:
        best = self._values[-1]
        for entry in reversed(self._values):
            if abs(entry[0] - stamp_s) > abs(best[0] - stamp_s):
                break
            best = entry
        return best
