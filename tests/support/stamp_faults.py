"""What drivers do to their stamps. Each fault maps true times (N,) in ns to the stamps sent."""

import numpy as np

SECOND = 10**9


def _from_half(change_s):
    return lambda ns: ns + round(change_s * SECOND) * (np.arange(len(ns)) >= len(ns) // 2)


def _one(index, change):
    return lambda ns: np.where(np.arange(len(ns)) == index, change(ns), ns)


def _swapped_pairs(ns):
    """With partners that are 50 ms or more apart."""
    apart, stamps = int(np.ceil(0.049 * SECOND / np.median(np.diff(ns)))), ns.copy()
    for first in range(apart, len(ns) - apart, 6 * apart):
        stamps[[first, first + apart]] = ns[[first + apart, first]]
    return stamps


FAULTS = {
    "zero": lambda ns: ns * 0,
    "frozen": lambda ns: ns * 0 + ns[0],
    "frozen half way": lambda ns: np.minimum(ns, ns[len(ns) // 2]),
    "whole seconds": lambda ns: ns // SECOND * SECOND,
    "tenths": lambda ns: ns // (SECOND // 10) * (SECOND // 10),
    "microseconds": lambda ns: ns // SECOND * SECOND + ns % SECOND // 1000,
    "milliseconds": lambda ns: ns // SECOND * SECOND + ns % SECOND // 10**6,
    "all in microseconds": lambda ns: ns // 1000,
    "milliseconds as seconds": lambda ns: (ns - ns[0] + 7 * SECOND) * 1000,
    "rounded seconds": lambda ns: ns + SECOND * (ns % SECOND >= 0.6 * SECOND),
    "swapped": _swapped_pairs,
    "one is zero": _one(9, lambda ns: 0),
    "the first is zero": _one(0, lambda ns: 0),
    "one is early": _one(20, lambda ns: ns - SECOND // 2),
    "one is ahead": _one(9, lambda ns: ns + SECOND // 2),
    "jumps ahead": _from_half(0.5),
    "jumps an hour": _from_half(3600),
    "jumps back": _from_half(-0.5),
    "jumps far back": _from_half(-30),
    "jumps to the right time": lambda ns: _from_half(0.5)(ns) - SECOND // 2,
    "runs fast": lambda ns: ns + (ns - ns[0]) // 5,
    "since boot": lambda ns: ns - ns[0] + 5000 * SECOND,
    "atomic time": lambda ns: ns + 37 * SECOND,
    "ahead": lambda ns: ns + 3 * SECOND // 10,
}
LIKE_A_DELAY = {
    "behind": lambda ns: ns - 6 * SECOND // 10,
    "runs slow": lambda ns: ns - (ns - ns[0]) // 3,
}
"""A bag cannot tell these from messages that are held up on their way."""
