"""Chooses the topic by whose clock a bag is timed, so that a faulty one never judges the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pes_ros.bags.clock.lags import Lags, back_s, crawls, is_stamped
from pes_ros.bags.storage import message_types
from pes_ros.bags.storage.bag import Topic
from pes_ros.observation.stamps import JITTER_S
from pes_ros.rig.schema import Timeouts

_SAME_INSTANT_NS = 5_000_000


@dataclass(frozen=True, eq=False)
class Reference:
    """A topic's clock. Without a topic it is the recorder's."""

    topic: Topic | None
    timeouts: Timeouts

    @cached_property
    def own(self) -> Lags | None:
        """Its topic's lags on the recorder's clock."""
        return Lags(self.topic, self.topic.log_ns) if self.topic else None

    @cached_property
    def is_steady(self) -> bool:
        """Whether it runs at the recorder's speed, as simulated time does not."""
        return self.own is None or self.own.is_steady(self.timeouts.clock_step_s)

    @cached_property
    def is_the_recorders(self) -> bool:
        limits_s = (self.timeouts.clock_step_s, self.timeouts.action_age_s)
        return self.own is None or (self.is_steady and self.own.is_within(*limits_s))

    @property
    def was_heard_live(self) -> bool:
        """Whether the bag was recorded as it happened.

        In a bag that a program wrote in one go, the times of arrival tell of no delay.
        """
        topic = self.topic
        return topic is None or bool(np.ptp(topic.log_ns) >= np.ptp(topic.stamp_ns) / 2)

    @cached_property
    def lag_s(self) -> float:
        return min(self.own.ends_s) if self.own else 0.0

    @cached_property
    def slack_s(self) -> float:
        """The uncertainty of its time, which is one step if it runs unsteadily."""
        if self.is_steady or self.topic is None:
            return 0.0
        return float(np.median(np.diff(np.unique(self.topic.stamp_ns)))) / 1e9 + JITTER_S

    def heard_beside(self, topic: Topic) -> bool:
        """Whether both were recorded at once, and not written one after the other."""
        own, other = (self.topic or topic).log_ns, topic.log_ns
        shared_ns = min(own[-1], other[-1]) - max(own[0], other[0])
        return bool(shared_ns >= min(np.ptp(own), np.ptp(other)) / 2)

    def arrival_ns(self, topic: Topic) -> np.ndarray:
        """(N,) this clock's time as each message arrived. It follows a recorder that stalls."""
        own = self.topic
        # A camera's own delay is too long to lend to other topics.
        if own is None or (own.kind in message_types.IMAGES and self.is_the_recorders):
            return topic.log_ns
        # Times since 1970 have more digits than a float, so only differences are interpolated.
        leads_ns, start_ns = own.stamp_ns - own.log_ns, own.log_ns[0]
        drift_ns = np.interp(topic.log_ns - start_ns, own.log_ns - start_ns, leads_ns - leads_ns[0])
        return topic.log_ns + leads_ns[0] + drift_ns.round().astype(np.int64)

    def snapped(self, times_ns: np.ndarray) -> np.ndarray:
        """Estimates that lie close to one of its stamps take it: such topics share a trigger."""
        if self.topic is None:
            return times_ns
        stamps_ns = np.sort(self.topic.stamp_ns)
        after = np.searchsorted(stamps_ns, times_ns).clip(max=len(stamps_ns) - 1)
        up_ns, down_ns = stamps_ns[[after, (after - 1).clip(0)]] - times_ns
        move_ns = np.where(abs(up_ns) < abs(down_ns), up_ns, down_ns)
        return times_ns + move_ns * (abs(move_ns) <= _SAME_INSTANT_NS)

    def lags(self, topic: Topic) -> Lags:
        """Another topic's lags, beyond this topic's own least lag."""
        if not self.is_steady:
            return Lags(topic, self.arrival_ns(topic))
        return Lags(topic, topic.log_ns - round(self.lag_s * 1e9))

    def agrees_with(self, topic: Topic) -> bool:
        ahead_s, late_s = self.timeouts.clock_step_s, self.timeouts.action_age_s
        return self.lags(topic).is_within(ahead_s + self.slack_s, late_s + self.slack_s)


def choose_reference(sensors: Sequence[Topic], timeouts: Timeouts) -> Reference:
    """Choose the first sensor's clock, which is the pose's, unless the others speak against it."""
    candidates = [Reference(topic, timeouts) for topic in sensors if _is_orderly(topic)]
    # Simulated time may stand still while the scene changes, and leap when it is set.
    doubted = [one for one in candidates if _repeats(one) or _leaps(one)]
    candidates = [one for one in candidates if one not in doubted] or [
        one for one in doubted if not (one.is_steady and _repeats(one))
    ]
    if not candidates:
        return Reference(None, timeouts)
    voters = [one.topic for one in candidates if one.topic]
    votes = {one: [*filter(one.agrees_with, voters)] for one in candidates}
    best = max(candidates, key=lambda one: len(votes[one]))
    with_recorder = [one for one in candidates if one.is_the_recorders]
    simulated = (
        not best.is_steady
        and len(votes[best]) > 1
        and not any(one.topic and one.topic.kind in message_types.IMAGES for one in with_recorder)
    )
    if len(votes[candidates[0]]) == len(voters) and candidates[0].is_steady:
        return candidates[0]
    if simulated or not with_recorder:
        return best
    return min(with_recorder, key=lambda one: abs(one.lag_s) // JITTER_S)


def _is_orderly(topic: Topic) -> bool:
    return is_stamped(topic) and back_s(topic).max() <= JITTER_S and not crawls(topic.stamp_ns)


def _leaps(reference: Reference) -> bool:
    own = reference.own
    return bool(own and (-np.diff(own.each_s) > reference.timeouts.action_age_s).any())


def _repeats(reference: Reference) -> bool:
    return bool(reference.own and reference.own.repeats_for_new_content())
