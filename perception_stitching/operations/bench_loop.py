"""Measure the live loop's latency and missed ticks for a policy."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pes_models.errors import InputError
from pes_models.progress import Progress, silent


def bench_loop(
    policy: str | Path,
    *,
    seconds: float = 60.0,
    rates_hz: Sequence[float] = (20.0,),
    state_hz: float = 500.0,
    recording: str | Path | None = None,
    backend: str = "auto",
    progress: Progress = silent,
) -> dict[str, Any]:
    """Run the policy and the gate on a private loopback domain, where no robot hears them.

    One rate gives that run's figures. Several are tried from the lowest until one fails, and give
    `highest_rate_hz` and `runs`.
    """
    from perception_stitching.speed.loop import highest_rate, measure_loop

    if not rates_hz:
        raise InputError("The loop needs a rate.")
    options: dict[str, Any] = {"state_hz": state_hz, "recording": recording, "backend": backend}
    if len(rates_hz) > 1:
        return highest_rate(policy, seconds, rates_hz, progress=progress, **options)
    return measure_loop(policy, seconds, rates_hz[0], progress=progress, **options)
