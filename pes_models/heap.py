"""Keeps the C library from handing back memory that the next training step needs again."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
LARGEST_KEPT_BYTES = 32 << 20
"""glibc allows no more."""
SPARE_BYTES = 256 << 20


def keep_freed_memory() -> None:
    """For the rest of the process. Otherwise each large tensor's pages are faulted in anew."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, LARGEST_KEPT_BYTES)
        mallopt(_M_TRIM_THRESHOLD, SPARE_BYTES)
