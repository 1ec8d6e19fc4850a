"""Runs a measurement in a process of its own, so that its peak memory is its own."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor


def in_fresh_process(threads: int, job: Callable[..., Any], *arguments: Any, **env: str) -> Any:
    """The result of `job(*arguments)`, from a new process with these variables."""
    with ProcessPoolExecutor(1, env={"OMP_NUM_THREADS": str(threads), **env}) as process:
        return process.submit(job, *arguments).result()


def peak_resident_gb() -> float:
    """This process's peak memory."""
    # getrusage would report the parent's peak, which a child inherits.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e9
