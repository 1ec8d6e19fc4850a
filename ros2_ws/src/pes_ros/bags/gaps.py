"""Judges the silences of a bag's sensors, and the rate of its steps."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pes_models.exchange.importer import FieldError

LONGEST_GAP_S = 1.0
_RATE_TOLERANCE = 0.15
_STEPS_FOR_RATE = 5


class SensorTimes(NamedTuple):
    """The rising times at which a sensor's topic has news."""

    topic: str
    times_s: np.ndarray
    timeout_s: float

    @property
    def stale_s(self) -> float:
        return float((np.diff(self.times_s) - self.timeout_s).clip(0).sum())


def gap_remarks(
    sensors: Sequence[SensorTimes], span_s: tuple[float, float], steps_s: np.ndarray
) -> Iterator[str]:
    """Remarks on the sensors' silences.

    `span_s` is what the episode could have covered. Refuses a hole that is too long.
    """
    merged_s = np.unique(np.concatenate([one.times_s for one in sensors]))
    gaps_s = _gaps_s(merged_s, steps_s[0], span_s[1])
    if gaps_s.max(initial=0) > max(LONGEST_GAP_S, min(one.timeout_s for one in sensors)):
        raise FieldError(
            None,
            f"has no stamp of any sensor for {_longest(gaps_s, merged_s, span_s[0])}. The "
            "recorder was paused, or the clock was set: record one bag for each episode",
        )
    for sensor in sensors:
        yield from _remarks(sensor, span_s, steps_s[0])


def _remarks(
    sensor: SensorTimes, span_s: tuple[float, float], first_step_s: float
) -> Iterator[str]:
    topic, times_s, timeout_s = sensor
    first_s, last_s = span_s
    if times_s[0] - first_s > max(timeout_s, LONGEST_GAP_S):
        yield f"'{topic}' begins {times_s[0] - first_s:.1f} s late, and so does the episode"
    if last_s - times_s[-1] > timeout_s:
        yield f"'{topic}' ends {last_s - times_s[-1]:.1f} s early, and so does the episode"
    gaps_s = _gaps_s(times_s, first_step_s, last_s)
    if not (count := int((gaps_s > timeout_s).sum())):
        return
    where = _longest(gaps_s, times_s, first_s)
    if gaps_s.max() > max(timeout_s, LONGEST_GAP_S):
        raise FieldError(
            topic,
            f"is silent for {where}. Record it again, or raise the rig's timeouts to accept that",
        )
    yield f"'{topic}' has gaps that leave out steps: {count}, the longest {where}"


def _gaps_s(times_s: np.ndarray, first_s: float, last_s: float) -> np.ndarray:
    return np.diff(times_s) * ((times_s[1:] > first_s) & (times_s[:-1] < last_s))


def _longest(gaps_s: np.ndarray, times_s: np.ndarray, start_s: float) -> str:
    return f"{gaps_s.max():.2f} s from second {times_s[gaps_s.argmax()] - start_s:.1f}"


def require_rate(
    steps_s: np.ndarray, rate_hz: float, pose_topic: str, sensors: Sequence[SensorTimes]
) -> None:
    """Refuse steps that come more slowly than the rig's rate.

    Each label is one period's motion, so steps at another rate would teach another speed.
    """
    intervals_s = np.diff(steps_s)
    if len(intervals_s) < _STEPS_FOR_RATE:
        return
    found_hz = 1 / intervals_s[intervals_s <= 2.5 * np.median(intervals_s)].mean()
    if found_hz >= (1 - _RATE_TOLERANCE) * rate_hz:
        return
    problem = f"allows only {found_hz:.1f} steps a second, and the rig asks for {rate_hz:g}"
    stalest = max(sensors, key=lambda one: (one.stale_s, one.topic == pose_topic))
    if stalest.topic != pose_topic and stalest.stale_s > _RATE_TOLERANCE * np.ptp(steps_s):
        remedy = "Its stamps lie further apart than its timeout in the rig: check them and its rate"
        raise FieldError(stalest.topic, f"{problem}. {remedy}")
    raise FieldError(pose_topic, f"{problem}. Set actions.rate_hz in the rig")
