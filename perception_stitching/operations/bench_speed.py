"""Measure speed, each figure beside its baseline."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pes_models.errors import InputError, require_choice
from pes_models.progress import Progress, silent
from pes_models.system import cpu_name, variables_set

RATIO_PARTS = ("inference", "anchors", "training", "sim")
PARTS = (*RATIO_PARTS, "restore", "gpu", "loop", "rate", "scale", "scale_data")


def bench_speed(
    *,
    parts: Sequence[str] | None = None,
    quick: bool = False,
    threads: int | None = None,
    loop_seconds: float = 30.0,
    peer: str | Path | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Run the speed benchmark: the ratios, `gpu` if there is one, `restore` and `loop`.

    `quick` leaves out the last two. `peer` is a Python whose robomimic and LeRobot are timed too.
    """
    for part in parts or ():
        require_choice("part", part, PARTS)
    threads = len(os.sched_getaffinity(0)) if threads is None else threads
    if threads < 1:
        raise InputError(f"The benchmark needs at least 1 thread, not {threads}.")
    import torch
    from threadpoolctl import threadpool_limits

    from perception_stitching.speed.suite import Suite

    if parts is None:
        parts = [*RATIO_PARTS, *["gpu"] * torch.cuda.is_available()]
        parts += [] if quick else ["restore", "loop"]
    elif "gpu" in parts and not torch.cuda.is_available():
        raise InputError("PyTorch finds no GPU here. Leave out the part 'gpu'.")
    report: dict[str, Any] = {"ratios": {}, "cpu": cpu_name(), "threads": threads, "quick": quick}
    with (
        tempfile.TemporaryDirectory() as folder,
        variables_set({"PES_CACHE": f"{folder}/cache"}),
        threadpool_limits(threads),
    ):
        torch.set_num_threads(threads)
        suite = Suite(Path(folder), threads, quick, loop_seconds, progress)
        if peer:
            report |= suite.peers(Path(peer))
        for part in parts:
            progress(f"Measuring {part}", 0, 1)
            report[part] = getattr(suite, part)()
            report["ratios"] |= report[part].pop("ratios", {})
            progress(f"Measuring {part}", 1, 1)
    return report
