"""Timing by turns, so that a machine's changing speed affects both sides alike."""

import statistics
import time
from collections.abc import Callable, Mapping

# Thread pools spin for a while after their work, and would take a core from the next job.
_REST_S = 0.1


def seconds(work: Callable[[], object]) -> float:
    """How long one call takes."""
    started_s = time.perf_counter()
    work()
    return time.perf_counter() - started_s


def medians_s(
    jobs: Mapping[str, Callable[[], object]], rounds: int, calls: int = 1
) -> dict[str, float]:
    """Each job's median time. A round calls each in turn `calls` times, after one warm-up."""
    for job in jobs.values():
        job()
    times_s: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            time.sleep(_REST_S)
            times_s[name] += [seconds(job) for _ in range(calls)]
    return {name: statistics.median(values) for name, values in times_s.items()}
