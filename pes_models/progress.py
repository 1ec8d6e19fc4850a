"""How long work reports its progress, without knowing who shows it."""

from collections import deque
from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the units done and the units in all."""


def silent(stage: str, done: int, total: int) -> None:
    """Show nothing."""


class TimeLeft:
    """Estimates the seconds that a stage still needs, from its pace in the last half minute."""

    _WINDOW_S, _LEAST_S = 30.0, 2.0

    def __init__(self) -> None:
        self._stage = ""
        self._seen: deque[tuple[float, int]] = deque()

    def __call__(self, stage: str, done: int, total: int, now_s: float) -> float | None:
        """None until there is a pace to go by."""
        seen = self._seen
        if stage != self._stage or (seen and done < seen[-1][1]):
            self._stage = stage
            seen.clear()
        # The wait for the first unit is mostly start-up.
        if done:
            seen.append((now_s, done))
        while len(seen) > 2 and seen[1][0] < now_s - self._WINDOW_S:
            seen.popleft()
        then_s, before = seen[0] if seen else (now_s, done)
        if done == before or now_s - then_s < self._LEAST_S:
            return None
        return (total - done) * (now_s - then_s) / (done - before)
