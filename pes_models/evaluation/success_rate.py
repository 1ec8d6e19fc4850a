"""Success rates with their uncertainty."""

import math
from dataclasses import dataclass

_Z_95 = 1.959964


@dataclass(frozen=True)
class SuccessRate:
    """A count of successes in rollouts, with its confidence interval."""

    successes: int
    episodes: int

    @property
    def rate(self) -> float:
        return self.successes / self.episodes

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval. scipy.stats has it, but takes a second to import into a node."""
        count, z2 = self.episodes, _Z_95**2
        centre = (self.successes + z2 / 2) / (count + z2)
        half = _Z_95 * math.sqrt(count * self.rate * (1 - self.rate) + z2 / 4) / (count + z2)
        return max(centre - half, 0.0), min(centre + half, 1.0)

    def __str__(self) -> str:
        low, high = self.interval
        counts = f"{self.successes} of {self.episodes}"
        return f"{counts} ({self.rate:.0%}, 95% interval {low:.0%} to {high:.0%})"
