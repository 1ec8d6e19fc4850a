"""Puts every topic of a bag on one clock: the one that stamps the robot state."""

import numpy as np

from pes_models.exchange.source import FieldError
from pes_ros.bags import kinds
from pes_ros.bags.bag import Topic
from pes_ros.rig.schema import Timeouts


class Clock:
    """A message's time is its header's stamp, so a slow or stalled recorder changes nothing.

    A topic whose stamps are unset, or are from another clock, is timed by its arrival.
    """

    def __init__(self, poses: Topic, timeouts: Timeouts, remarks: list[str]) -> None:
        self._poses = poses
        self._timeouts = timeouts
        self._remarks = remarks

    def times_s(self, topic: Topic) -> np.ndarray:
        """(N,) for the topic's messages."""
        arrivals_s = self._arrivals_s(topic)
        if topic.kind not in kinds.STAMPED:
            return arrivals_s
        stamps_s = _seconds(topic.stamp_ns)
        skew_s = float(np.median(stamps_s - arrivals_s))
        # In a bag that a program wrote in one go, the times of arrival mean nothing.
        recorded_live = np.ptp(arrivals_s) >= np.ptp(stamps_s) / 2
        if not _is_stamped(topic):
            why = "has no stamps"
        elif recorded_live and abs(skew_s) > self._timeouts.clock_skew_s:
            why = f"is stamped {skew_s:+.1f} s off the robot state's clock"
        else:
            self._require_forward(topic, stamps_s)
            return stamps_s
        self._remarks.append(f"'{topic.name}' {why}, so it is timed by its arrival")
        return arrivals_s

    def _arrivals_s(self, topic: Topic) -> np.ndarray:
        poses = self._poses
        if not _is_stamped(poses):
            return _seconds(topic.log_ns)
        # Times since 1970 have more digits than a float, so only differences are interpolated.
        leads_ns, start_ns = poses.stamp_ns - poses.log_ns, poses.log_ns[0]
        drift_ns = np.interp(
            topic.log_ns - start_ns, poses.log_ns - start_ns, leads_ns - leads_ns[0]
        )
        return _seconds(topic.log_ns + leads_ns[0] + drift_ns.round().astype(np.int64))

    def _require_forward(self, topic: Topic, stamps_s: np.ndarray) -> None:
        back_s = np.maximum.accumulate(stamps_s) - stamps_s
        if back_s.max() > self._timeouts.clock_skew_s:
            index = int(back_s.argmax())
            raise FieldError(
                topic.name,
                f"goes back in time by {back_s[index]:.1f} s at message {index + 1}. The clock "
                "was set, or the simulator was reset: record one bag for each episode",
            )


def _is_stamped(topic: Topic) -> bool:
    return bool(np.ptp(topic.stamp_ns) if topic.count > 1 else topic.stamp_ns[0])


def _seconds(times_ns: np.ndarray) -> np.ndarray:
    """Rounded just as `stamp_of` rounds."""
    return times_ns // 10**9 + times_ns % 10**9 / 1e9
