"""The recent past of one topic."""

import math
import statistics
from collections import deque
from itertools import pairwise
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Stream(Generic[Value]):
    """Stamped values in order. `received_s` and `age_s` describe the newest at its arrival."""

    def __init__(self, name: str, length: int) -> None:
        self.name = name
        self.received_s = -math.inf
        self.age_s = 0.0
        self._values: deque[tuple[float, Value]] = deque(maxlen=length)
        self._stamps: deque[float] = deque(maxlen=10)

    def add(self, stamp_s: float, value: Value, received_s: float, age_s: float) -> None:
        if stamp_s == self.newest_s:
            return
        if stamp_s < self.newest_s:
            # The sender's clock went back, so what it sent before can no longer be matched.
            self._values.clear()
            self._stamps.clear()
        self._values.append((stamp_s, value))
        self._stamps.append(stamp_s)
        self.received_s, self.age_s = received_s, age_s

    @property
    def newest_s(self) -> float:
        return self._stamps[-1] if self._stamps else -math.inf

    @property
    def period_s(self) -> float:
        gaps = [later - earlier for earlier, later in pairwise(self._stamps)]
        return statistics.median(gaps) if gaps else 0.0

    def first_after(self, stamp_s: float) -> float:
        return next((stamp for stamp, _ in self._values if stamp > stamp_s), math.inf)

    def nearest(self, stamp_s: float) -> tuple[float, Value]:
        best = self._values[-1]
        for entry in reversed(self._values):
            if abs(entry[0] - stamp_s) > abs(best[0] - stamp_s):
                break
            best = entry
        return best
