"""Judges the silences of a bag's sensors, and the rate of its steps."""

from collections.abc import Iterator

import numpy as np

from pes_models.exchange.source import FieldError

LONGEST_GAP_S = 1.0
_RATE_TOLERANCE = 0.15
_STEPS_FOR_RATE = 5


def gap_remarks(
    topic: str,
    times_s: np.ndarray,
    timeout_s: float,
    span_s: tuple[float, float],
    steps_s: np.ndarray,
) -> Iterator[str]:
    """`span_s` is what the episode could have covered. Refuses a hole that is too long."""
    first_s, last_s = span_s
    if times_s[0] - first_s > max(timeout_s, LONGEST_GAP_S):
        yield f"'{topic}' begins {times_s[0] - first_s:.1f} s late, and so does the episode"
    if last_s - times_s[-1] > timeout_s:
        yield f"'{topic}' ends {last_s - times_s[-1]:.1f} s early, and so does the episode"
    gaps_s = np.diff(times_s) * ((times_s[1:] > steps_s[0]) & (times_s[:-1] < last_s))
    if not (count := int((gaps_s > timeout_s).sum())):
        return
    where = f"{gaps_s.max():.2f} s from second {times_s[gaps_s.argmax()] - first_s:.1f}"
    if gaps_s.max() > max(timeout_s, LONGEST_GAP_S):
        raise FieldError(
            topic,
            f"is silent for {where}. Record it again, or raise the rig's timeouts to accept that",
        )
    yield f"'{topic}' has gaps that leave out steps: {count}, the longest {where}"


def require_rate(steps_s: np.ndarray, rate_hz: float, slowest_topic: str) -> None:
    """Each label is one period's motion, so steps at another rate would teach another speed."""
    intervals_s = np.diff(steps_s)
    if len(intervals_s) < _STEPS_FOR_RATE:
        return
    found_hz = 1 / intervals_s[intervals_s <= 2.5 * np.median(intervals_s)].mean()
    if found_hz < (1 - _RATE_TOLERANCE) * rate_hz:
        raise FieldError(
            slowest_topic,
            f"allows only {found_hz:.1f} steps a second, and the rig asks for {rate_hz:g}. "
            "Set actions.rate_hz in the rig",
        )
