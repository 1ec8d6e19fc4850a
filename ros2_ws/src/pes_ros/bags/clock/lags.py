"""How a topic's stamps lie against the arrival of its messages."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pes_ros.bags.storage.bag import Topic
from pes_ros.observation.stamps import JITTER_S

_END_S = 1.0
# No sensor is this fast. Microseconds that were written as nanoseconds are.
_LEAST_PERIOD_S = 0.00025
_BURST_S = 0.1


@dataclass(frozen=True, eq=False)
class Lags:
    """The delays from a topic's stamps to `arrival_ns` (N,), on the clock that judges it.

    A delay only ever adds to a lag, so the least lag of a stretch is what tells of a clock.
    """

    topic: Topic
    arrival_ns: np.ndarray

    @cached_property
    def each_s(self) -> np.ndarray:
        return (self.arrival_ns - self.topic.stamp_ns) / 1e9

    @cached_property
    def ends_s(self) -> tuple[float, float]:
        """The least lag of the first second, and of the last."""
        since_s = (self.topic.log_ns - self.topic.log_ns[0]) / 1e9
        end_s = min(_END_S, since_s[-1] / 3)
        first, last = since_s <= end_s, since_s >= since_s[-1] - end_s
        return float(self.each_s[first].min()), float(self.each_s[last].min())

    def is_steady(self, tolerance_s: float) -> bool:
        return max(self.ends_s) - self.each_s.min() <= tolerance_s

    def is_within(self, ahead_s: float, late_s: float) -> bool:
        return -ahead_s <= np.median(self.each_s) and all(
            -ahead_s <= lag_s <= late_s for lag_s in self.ends_s
        )

    def repeats_for_new_content(self) -> bool:
        """Whether later measurements come under an earlier one's stamp."""
        topic = self.topic
        _, firsts, groups = np.unique(topic.stamp_ns, return_index=True, return_inverse=True)
        first = firsts[groups]
        later = self.arrival_ns - self.arrival_ns[first] > JITTER_S * 1e9
        return bool((later & (topic.checksums != topic.checksums[first])).any())

    def were_only_overtaken(self) -> bool:
        """Whether all that is out of order came late, and fills a hole that the others left."""
        stamps_ns = self.topic.stamp_ns
        ordered_ns, late = np.sort(stamps_ns), back_s(self.topic) > JITTER_S
        gaps_s = np.diff(ordered_ns, prepend=ordered_ns[0]) / 1e9
        period_s, places = np.median(gaps_s[1:]), np.searchsorted(ordered_ns, stamps_ns[late])
        after_s = gaps_s[places + 1]
        before_s = np.where(places > 0, gaps_s[places], after_s)
        around_s = np.concatenate([before_s, after_s])
        fits = bool(((0.6 * period_s < around_s) & (around_s < 3.5 * period_s)).all())
        usual_s = max(np.quantile(self.each_s, 0.25), 0.0)
        return fits and self.each_s.min() > usual_s - max(0.75 * period_s, JITTER_S)

    def before_a_leap(self, limit_s: float) -> int:
        """How many first messages lag by over the limit, until the stamps leap to catch up."""
        count = int(np.argmax(self.each_s <= limit_s))
        return count if count and -np.diff(self.each_s)[count - 1] > limit_s / 2 else 0


def is_stamped(topic: Topic) -> bool:
    """Whether the topic's headers have stamps that tell anything."""
    return bool(np.ptp(topic.stamp_ns) if topic.count > 1 else topic.stamp_ns[0])


def back_s(topic: Topic) -> np.ndarray:
    """(N,) how far each stamp lies behind an earlier message's."""
    return (np.maximum.accumulate(topic.stamp_ns) - topic.stamp_ns) / 1e9


def crawls(times_ns: np.ndarray) -> bool:
    """Whether these times advance too slowly to be nanoseconds."""
    gaps_ns = np.diff(np.unique(times_ns))
    return len(gaps_ns) > 2 and bool(np.median(gaps_ns) < _LEAST_PERIOD_S * 1e9)


def comes_in_bursts(times_ns: np.ndarray) -> bool:
    """Whether a tenth of a second's messages ever come in a quarter of that time."""
    if len(times_ns) < 3 or not (period_ns := np.ptp(times_ns) / (len(times_ns) - 1)):
        return len(times_ns) > 2
    count = max(2, int(np.ceil(_BURST_S * 1e9 / period_ns)))
    return bool((times_ns[count:] - times_ns[:-count] < count * period_ns / 4).any())
