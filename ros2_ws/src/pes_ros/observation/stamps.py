"""Whether a live topic's stamps tell when its messages were measured."""

import math

from pes_ros.control.commands import Instant
from pes_ros.rig.schema import Rig

OVERTAKEN_S = 0.1
"""A stamp this little behind the newest was overtaken. One further back is from a clock step."""
JITTER_S = 0.02
"""By this much the stamps of a sound driver may be out of order."""

# Stamps that advance by less than this share of the time that passes are in another unit.
_CRAWL = 0.01
# Such faults come and go with each second, and the moments in between prove nothing.
_REMEMBERED_S = 2.0
_CRAWLS_IN_A_ROW = 3
_REMEDY = "Make its driver stamp each message with ROS time"


def clock_fault(what: str, age_s: float, rig: Rig) -> str | None:
    """The fault, if a stamp is too far from now for delay to explain it."""
    if -rig.timeouts.clock_step_s <= age_s <= rig.timeouts.clock_skew_s:
        return None
    direction = "behind" if age_s > 0 else "ahead of"
    skew = f"clock skew: {what} is stamped {abs(age_s):.2f} s {direction} this clock"
    if rig.network.spans_machines:
        return f"{skew}. Synchronise the clocks of all machines (chrony), and stamp with ROS time"
    return f"{skew}. {_REMEDY}" + (", or lighten the machine's load" if age_s > 0 else "")


class StampWatch:
    """Judges one topic's stamps against this machine's clock, and never against another topic.

    `one_sender` is false for a topic on which several drivers may overtake each other.
    """

    def __init__(self, what: str, rig: Rig, one_sender: bool = True) -> None:
        self._what, self._rig, self._one_sender = what, rig, one_sender
        self._newest: tuple[float, Instant] | None = None
        self._fault = ""
        self._fault_s = self._overtaken_s = -math.inf
        self._crawls = 0
        self.repeats = False

    def add(self, stamp_s: float, now: Instant) -> None:
        if fault := self._sign(stamp_s, now):
            self._fault, self._fault_s = fault, now.steady_s
        newest_s = self._newest[0] if self._newest else -math.inf
        self.repeats = stamp_s == newest_s
        if not newest_s - OVERTAKEN_S <= stamp_s <= newest_s:
            self._newest = (stamp_s, now)

    def fault(self, now: Instant) -> str | None:
        """What was lately wrong with the stamps, which no delay explains, with the remedy."""
        return self._fault if now.steady_s - self._fault_s < _REMEMBERED_S else None

    def _sign(self, stamp_s: float, now: Instant) -> str | None:
        what, timeouts, age_s = self._what, self._rig.timeouts, now.stamp_s - stamp_s
        if stamp_s == 0 and age_s > timeouts.clock_skew_s:
            return f"{what} leaves its stamps at zero. {_REMEDY}"
        if age_s < -timeouts.clock_step_s:
            return clock_fault(what, age_s, self._rig)
        if self._newest is None or stamp_s == self._newest[0]:
            return None
        newest_s, then = self._newest
        advance_s, passed_s = stamp_s - newest_s, now.steady_s - then.steady_s
        if now.stamp_s - then.stamp_s < passed_s - timeouts.clock_step_s:
            return None  # This machine's own clock was set back.
        self._crawls = self._crawls + 1 if 0 < advance_s < _CRAWL * passed_s else 0
        if self._crawls >= _CRAWLS_IN_A_ROW:
            return f"{what} has stamps that hardly advance, as if in another unit. {_REMEDY}"
        if advance_s > -(JITTER_S if self._one_sender else OVERTAKEN_S):
            return None
        again, self._overtaken_s = now.steady_s - self._overtaken_s < _REMEMBERED_S, now.steady_s
        if again or advance_s < -OVERTAKEN_S:
            return (
                f"{what} has stamps that go back in time, by {-advance_s:.2f} s: its clock was set "
                f"back, or they are wrong. {_REMEDY}"
            )
        return None
