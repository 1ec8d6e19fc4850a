"""How far a node has fallen behind with its messages."""

import math
from collections.abc import Callable
from functools import partial

_MARK_EVERY_S = 0.02


class Backlog:
    """Times a queue by sending marks through it.

    The events executor queues an event for each message, without a bound. A node that cannot keep
    up still reads the newest robot state, so no watchdog trips while a stop or a press waits.
    """

    def __init__(self, enqueue: Callable[[Callable[[], None]], object]) -> None:
        """`enqueue` has a function called once the messages that now wait have been handled."""
        self._enqueue = enqueue
        self._marked_s = -math.inf
        self._heard_up_to_s = math.inf

    def mark(self, now_s: float) -> None:
        """Send a mark through the queue, if one is due. Call it often."""
        self._heard_up_to_s = min(self._heard_up_to_s, now_s)
        if now_s - self._marked_s >= _MARK_EVERY_S:
            self._marked_s = now_s
            self._enqueue(partial(self._on_mark, now_s))

    def wait_s(self, now_s: float) -> float:
        """The longest that a message which is handled now may have waited."""
        return max(now_s - self._heard_up_to_s, 0.0)

    def _on_mark(self, marked_s: float) -> None:
        self._heard_up_to_s = marked_s
