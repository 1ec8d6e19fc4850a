"""Puts every topic of a bag on one clock."""

from collections.abc import Sequence

import numpy as np

from pes_models.exchange.importer import FieldError
from pes_ros.bags.clock.lags import Lags, back_s, comes_in_bursts, crawls, is_stamped
from pes_ros.bags.clock.reference import choose_reference
from pes_ros.bags.storage import message_types
from pes_ros.bags.storage.bag import Topic
from pes_ros.observation.stamps import JITTER_S, OVERTAKEN_S
from pes_ros.rig.schema import Timeouts

_ROUNDING_NS = 1000
_CLOCK_WAS_SET = "The clock was set, or the simulator was reset: record one bag for each episode"
_RECORD_AGAIN = "Correct its driver's stamps, and record it again"


class Clock:
    """The times of a bag's messages, on one clock.

    A message's time is its header's stamp, so a slow or stalled recorder changes nothing.

    A topic whose stamps cannot be right is timed by its arrival. Where the bag cannot tell
    whether they are, it is refused. `sensors` begin with the arm's pose.
    """

    def __init__(self, sensors: Sequence[Topic], timeouts: Timeouts, remarks: list[str]) -> None:
        self._sensors, self._timeouts, self._remarks = sensors, timeouts, remarks
        _require_one_run(sensors, timeouts)
        self._reference = choose_reference(sensors, timeouts)

    def times_s(self, topic: Topic, may_lag: bool = False) -> np.ndarray:
        """The messages' times (N,). `may_lag` is for stamps of the past, as an action has."""
        reference = self._reference
        if topic.kind in message_types.UNTIMED:
            return _seconds(reference.arrival_ns(topic))
        lags = reference.lags(topic)
        if why := self._disorder(lags):
            return _seconds(self._by_arrival(topic, why))
        if not (reference.was_heard_live and reference.heard_beside(topic)):
            return _seconds(topic.stamp_ns)
        late_s = getattr(self._timeouts, "clock_skew_s" if may_lag else self._delay_key(topic))
        return _seconds(self._without_offset(lags, late_s + reference.slack_s))

    def _delay_key(self, topic: Topic) -> str:
        """The timeout for the delay that is believed of it. A robot's state travels quickly."""
        is_state = topic in self._sensors and topic.kind not in message_types.IMAGES
        return "clock_step_s" if is_state else "action_age_s"

    def _disorder(self, lags: Lags) -> str | None:
        topic = lags.topic
        if not is_stamped(topic):
            return "has no stamps"
        if crawls(topic.stamp_ns):
            return "has stamps that hardly advance, as if in another unit"
        if (behind_s := back_s(topic)).max() > JITTER_S and not lags.were_only_overtaken():
            where = f"{behind_s.max():.2f} s at message {behind_s.argmax() + 1}"
            return f"has stamps that go back in time, by {where}"
        if self._reference.heard_beside(topic) and lags.repeats_for_new_content():
            return "repeats its stamps"
        return None

    def _without_offset(self, lags: Lags, late_s: float) -> np.ndarray:
        topic, (first_s, last_s) = lags.topic, lags.ends_s
        steady = lags.is_steady(JITTER_S + self._reference.slack_s)
        offset = (
            f"is stamped {-first_s:+.{1 if abs(first_s) > 1 else 2}f} s off the other topics' clock"
        )
        if self._is_ahead(lags):
            ahead = f"has stamps that jump or run up to {-lags.each_s.min():.2f} s ahead"
            return self._shifted(topic, offset) if steady else self._by_arrival(topic, ahead)
        if last_s <= late_s or self._was_delayed(lags, late_s):
            return self._trusted(lags, late_s)
        if topic not in self._sensors or min(lags.ends_s) > self._timeouts.clock_skew_s:
            drifting = f"has stamps that drift, to {last_s:.2f} s off the other topics' clock"
            return self._shifted(topic, offset) if steady else self._by_arrival(topic, drifting)
        if first_s <= late_s:
            problem = f"has stamps that fall {last_s:.2f} s behind its arrival by the end"
            remedy = "Record it again with right stamps and no backlog"
        else:
            problem = f"is stamped {first_s:.2f} s before it arrives"
            remedy = (
                "If the stamps are wrong, set timeouts.clock_skew_s below that to time it by its "
                f"arrival. If they are right, set timeouts.{self._delay_key(topic)} above it"
            )
        raise FieldError(topic.name, f"{problem}: its clock is off, or it is delayed. {remedy}")

    def _is_ahead(self, lags: Lags) -> bool:
        """Whether it arrives before it is stamped, which no delay explains."""
        reference, tolerance_s = self._reference, self._timeouts.clock_step_s
        if not reference.is_steady:
            return bool(np.quantile(lags.each_s, 0.1) < -tolerance_s - reference.slack_s)
        if reference.is_the_recorders and lags.topic.kind in message_types.IMAGES:
            tolerance_s = min(tolerance_s, JITTER_S + max(reference.lag_s, 0.0))
        return bool(lags.each_s.min() < -tolerance_s)

    def _was_delayed(self, lags: Lags, late_s: float) -> bool:
        """A delayed topic begins and ends after the others. One with a wrong clock does not."""
        reference, topic = self._reference, lags.topic
        punctual = [one for one in self._sensors if one is not topic and reference.agrees_with(one)]
        if not punctual:
            return False
        first_s, last_s = lags.ends_s
        begins_s = (topic.log_ns[0] - min(one.log_ns[0] for one in punctual)) / 1e9
        ends_s = (topic.log_ns[-1] - max(one.log_ns[-1] for one in punctual)) / 1e9
        return bool(
            last_s / 2 < ends_s < 2 * last_s
            and (first_s <= late_s or first_s / 2 < begins_s < 2 * first_s)
        )

    def _trusted(self, lags: Lags, late_s: float) -> np.ndarray:
        topic, stamps_ns = lags.topic, lags.topic.stamp_ns.copy()
        if count := lags.before_a_leap(late_s):
            self._remarks.append(
                f"'{topic.name}' has stamps that jump at message {count + 1}, so those before "
                "are timed by their arrival"
            )
            usual_ns = round(np.median(lags.each_s[count:]) * 1e9)
            stamps_ns[:count] = self._reference.snapped(lags.arrival_ns[:count] - usual_ns)
        elif topic in self._sensors and min(lags.ends_s) > OVERTAKEN_S + self._reference.slack_s:
            self._remarks.append(
                f"'{topic.name}' arrives {min(lags.ends_s):.1f} s after its stamps, which are "
                "taken to be right"
            )
        return stamps_ns

    def _shifted(self, topic: Topic, why: str) -> np.ndarray:
        """Moved as a whole, so the jitter of its arrival stays out."""
        self._remarks.append(f"'{topic.name}' {why}, so it is timed by its arrival")
        offsets_ns = np.sort(self._reference.arrival_ns(topic) - topic.stamp_ns)
        return self._reference.snapped(topic.stamp_ns + offsets_ns[len(offsets_ns) // 2])

    def _by_arrival(self, topic: Topic, why: str) -> np.ndarray:
        arrival_ns = self._reference.arrival_ns(topic)
        if not self._reference.heard_beside(topic) or (
            topic in self._sensors and (crawls(arrival_ns) or comes_in_bursts(arrival_ns))
        ):
            problem = f"{why}, and did not arrive evenly enough to be timed by that"
            raise FieldError(topic.name, f"{problem}. {_RECORD_AGAIN}")
        self._remarks.append(f"'{topic.name}' {why}, so it is timed by its arrival")
        return self._reference.snapped(arrival_ns)


def _require_one_run(sensors: Sequence[Topic], timeouts: Timeouts) -> None:
    """Refuses time that passes twice, which the order of arrival would weave into one."""
    stamped = [topic for topic in sensors if is_stamped(topic)]
    least_s = min((back_s(topic).max() for topic in stamped), default=0.0)
    if least_s > timeouts.clock_skew_s and len(stamped) > 1:
        raise FieldError(None, f"goes back in time by {least_s:.1f} s. {_CLOCK_WAS_SET}")
    setbacks = {topic: _setbacks_s(topic) for topic in sensors}
    if all(len(found) == 1 and _is_woven(topic) for topic, found in setbacks.items()):
        raise FieldError(
            None, f"goes back in time by {setbacks[sensors[0]][0]:.1f} s. {_CLOCK_WAS_SET}"
        )
    for topic, found in setbacks.items():
        # A converter may copy the stamps into the times of arrival. Only the file's order is left.
        copied = np.ptp(topic.log_ns - topic.stamp_ns) < _ROUNDING_NS
        if len(found) and copied and not all(map(len, setbacks.values())) and _is_uneven(topic):
            problem = f"has stamps that go back in time by {found[0]:.2f} s"
            raise FieldError(topic.name, f"{problem}. {_RECORD_AGAIN}")


def _setbacks_s(topic: Topic) -> np.ndarray:
    """By how much the recorder's time went back, in the order of writing."""
    gaps_s = np.diff(topic.log_ns[topic.written_order]) / 1e9
    return -gaps_s[gaps_s < -OVERTAKEN_S]


def _is_woven(topic: Topic) -> bool:
    return bool((np.diff(topic.written_order) != 1).sum() > 2)


def _is_uneven(topic: Topic) -> bool:
    gaps_ns = np.diff(topic.log_ns)
    return bool(np.abs(gaps_ns - np.median(gaps_ns)).max() > 0.6 * np.median(gaps_ns))


def _seconds(times_ns: np.ndarray) -> np.ndarray:
    """Rounded just as `stamp_of` rounds."""
    return times_ns // 10**9 + times_ns % 10**9 / 1e9
