"""What is done to an expert's commands, so that its demonstrations show how to recover."""

import math

import numpy as np

from pes_sim.experts.moves import Command

NOISE_SCALE = np.array([0.01, 0.01, 0.008, 0.02, 0.02, 0.04])
"""Standard deviations of the drift on the target: metres along, then radians about, xyz."""
NOISE_MEMORY_S = 0.25
MISS_M = (0.03, 0.05)
SLIP_S = (0.4, 0.8)
SLIP_LATEST_S = 2.4


class Drift:
    """Noise with standard deviations `scale`, of which `exp(-decay)` outlasts each step."""

    def __init__(self, random: np.random.Generator, scale: np.ndarray, decay: float) -> None:
        self._random, self._scale, self._kept = random, scale, math.exp(-decay)
        self._value: np.ndarray = random.normal(0, scale)

    def __call__(self) -> np.ndarray:
        fresh = math.sqrt(1 - self._kept**2) * self._random.normal(0, self._scale)
        self._value = self._kept * self._value + fresh
        return self._value


class Disturbance:
    """A drift on the target throughout, and optionally one slip at a random moment.

    In a slip the gripper does the opposite of what it was told as the slip began, and the arm is
    pulled aside. So it closes on nothing, or drops what it holds. Drift alone never shows that, and
    a policy that has not seen it carries on with empty fingers.
    """

    def __init__(self, placement: int, period_s: float, with_slip: bool) -> None:
        random = np.random.default_rng([placement, 1])
        self._drift = Drift(random, NOISE_SCALE, period_s / NOISE_MEMORY_S)
        slip = np.random.default_rng([placement, 2])
        first = round(slip.uniform(0, SLIP_LATEST_S) / period_s)
        self._slip = range(first, first + with_slip * round(slip.uniform(*SLIP_S) / period_s))
        heading = slip.uniform(0, math.tau)
        self._pull_m = slip.uniform(*MISS_M) * np.array([math.cos(heading), math.sin(heading), 0])
        self._slip_closes = False
        self._step = -1

    def __call__(self, command: Command) -> Command:
        """What is executed in place of the next command."""
        self._step += 1
        drift = self._drift()
        target = command.target.moved(drift[:3], drift[3:])
        if self._step not in self._slip:
            return Command(target, command.closed)
        if self._step == self._slip.start:
            self._slip_closes = not command.closed
        return Command(target.moved(self._pull_m), self._slip_closes)
