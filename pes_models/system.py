"""The machine and the process: the CPU's name, the C heap, the environment and children."""

import ctypes
import os
import platform
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
LARGEST_KEPT_BYTES = 32 << 20
"""glibc allows no more."""
SPARE_BYTES = 256 << 20
OWN_GROUP: dict[str, Any] = (
    {"process_group": 0} if sys.version_info >= (3, 11) else {"preexec_fn": os.setpgrp}
)
"""Popen's options for a new process group. A new session would get its own share of the CPU."""
# Python 3.10 has no -P.
_RUN_MODULE = (
    "import sys; sys.path[:] = filter(None, sys.path); import runpy; "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
)


@cache
def cpu_info(field: str) -> str:
    """A field of /proc/cpuinfo, or "" where there is none."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.is_file() else []
    return next((line.split(":")[1].strip() for line in lines if line.startswith(field)), "")


def cpu_name() -> str:
    return cpu_info("model name") or platform.machine()


def keep_freed_memory() -> None:
    """Make glibc keep freed memory from now on, or each large tensor is faulted in anew."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, LARGEST_KEPT_BYTES)
        mallopt(_M_TRIM_THRESHOLD, SPARE_BYTES)


def module_command(module: str, *arguments: str) -> list[str]:
    """As `python -m`, except that no file in the working folder can take a library's place."""
    return [sys.executable, "-c", _RUN_MODULE, module, *arguments]


@contextmanager
def variables_set(variables: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for the block, and then restore the caller's."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
