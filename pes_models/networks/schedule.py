"""The learning rate's course."""

import math

WARM_UP_SHARE = 0.1


def one_cycle(done: int, steps: int) -> float:
    """The share of the learning rate: it rises, and then falls to nothing."""
    share = (done + 0.5) / steps
    if share < WARM_UP_SHARE:
        return share / WARM_UP_SHARE
    return (1 + math.cos(math.pi * (share - WARM_UP_SHARE) / (1 - WARM_UP_SHARE))) / 2
