"""How late the machine wakes a process that does nothing else. No loop can be steadier."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from select import select
from subprocess import PIPE, Popen

from pes_models.system import OWN_GROUP, module_command

_PERIOD_S = 0.01


@contextmanager
def wake_delays() -> Iterator[list[float]]:
    """Yields a list, which after the block has how many seconds late each wake-up was."""
    delays_s: list[float] = []
    with Popen(module_command(__name__), stdin=PIPE, stdout=PIPE, **OWN_GROUP) as sleeper:
        try:
            yield delays_s
        finally:
            delays_s += json.loads(sleeper.communicate()[0])


def _sleep_until_input_ends() -> list[float]:
    delays_s, due_s = [], time.monotonic() + _PERIOD_S
    # On a fixed grid, so that a long stall counts for every wake-up that it has held up.
    while not select([sys.stdin], [], [], max(due_s - time.monotonic(), 0))[0]:
        delays_s.append(time.monotonic() - due_s)
        due_s += _PERIOD_S
    return delays_s


if __name__ == "__main__":
    print(json.dumps(_sleep_until_input_ends()))
