"""A periodic timer that is polled, for nodes, cameras and the control rate alike."""

import math
import time


class PeriodicTimer:
    """Says when a period has passed on the steady clock, which no clock step disturbs."""

    def __init__(self, period_s: float) -> None:
        self.period_s = period_s
        self.due_s = -math.inf

    def due(self) -> bool:
        """Whether a tick is due now. If so, it is taken."""
        if (now_s := time.monotonic()) < self.due_s:
            return False
        self.tick(now_s)
        return True

    def tick(self, now_s: float, patience_s: float = 0.0) -> None:
        """Take a tick, which may wait for `patience_s`. Those that a stall has cost are skipped."""
        on_time = now_s < self.due_s + patience_s + self.period_s
        self.due_s = (self.due_s if on_time else now_s - patience_s / 4) + self.period_s

    def restart(self) -> None:
        self.due_s = time.monotonic() + self.period_s

    def remaining_s(self) -> float:
        return max(self.due_s - time.monotonic(), 0.0)
