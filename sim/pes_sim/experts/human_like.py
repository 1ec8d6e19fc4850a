"""What is done to an expert's commands, so that its demonstrations are more like a person's."""

import math
from collections import deque

import numpy as np

from pes_models.robot.geometry import Pose
from pes_sim.experts.disturbance import Drift
from pes_sim.experts.moves import Command, ramp

REACTION_S = (0.125, 0.225)
ANTICIPATION = 0.35
"""The share of the tool's travel during the reaction time that a person allows for."""
PACE = (0.85, 1.2)
PACE_SWING, PACE_MEMORY_S = 0.25, 0.7
"""The standard deviation of the pace's logarithm within an episode, and how long it lasts."""
TREMOR = np.array([0.003, 0.003, 0.002, 0.01, 0.01, 0.02])
TREMOR_MEMORY_S = 0.25
PAUSE_S, PAUSE_EVERY_S = (0.2, 0.8), 2.5
WAYS = ("left", "right", "across_first")
SWERVE_RAD = 0.5
LONG_MOVE_M = (0.03, 0.06)
"""A target that leads by this much begins to be, and is, part of a long move."""
CARE = 0.65
"""The share of their pace that people keep near the goal. Faster and late, they would circle it."""


class HumanLike:
    """One episode's demonstrator, who is late, uneven and shaky, pauses, and has one of `WAYS`.

    The way shows on long moves: an arc to one side, or across first and only then down.
    """

    def __init__(self, placement: int, period_s: float) -> None:
        self._random = random = np.random.default_rng([placement, 3])
        self._period_s = period_s
        self.way = WAYS[random.integers(len(WAYS))]
        self.reaction_steps = round(random.uniform(*REACTION_S) / period_s)
        self._usual_pace = random.uniform(*PACE)
        self._pace = Drift(random, np.array([PACE_SWING]), period_s / PACE_MEMORY_S)
        self._tremor = Drift(random, TREMOR, period_s / TREMOR_MEMORY_S)
        self._noticed: deque[tuple[Command, Pose]] = deque(maxlen=self.reaction_steps + 1)
        self._pause_left = self.reaction_steps
        self._closed = False
        self.paused_steps = 0

    def __call__(self, command: Command, tool: Pose) -> Command:
        """What this person commands, when the expert would give `command` with the tool there."""
        self._noticed.append((command, tool))
        if self._pauses():
            return Command(tool, self._closed)
        late, tool_then = self._noticed[0]
        offset_m, turn_rad = tool_then.offset_to(late.target)
        pace, tremor = self._usual_pace * math.exp(self._pace()[0]), self._tremor()
        care = CARE + (1 - CARE) * ramp(math.hypot(*offset_m), *LONG_MOVE_M)
        travel_m, turned_rad = tool_then.offset_to(tool)
        target = tool_then.moved(
            pace * care * self._own_way(offset_m) + ANTICIPATION * travel_m + tremor[:3],
            pace * turn_rad + ANTICIPATION * turned_rad + tremor[3:],
        )
        self._closed = late.closed
        return Command(target, late.closed)

    def _pauses(self) -> bool:
        if not self._pause_left and self._random.random() < self._period_s / PAUSE_EVERY_S:
            self._pause_left = round(self._random.uniform(*PAUSE_S) / self._period_s)
        if not self._pause_left:
            return False
        self._pause_left -= 1
        self.paused_steps += 1
        return True

    def _own_way(self, offset_m: np.ndarray) -> np.ndarray:
        x, y, z = offset_m
        far = ramp(math.hypot(x, y), *LONG_MOVE_M)
        if self.way == "across_first":
            return np.array([x, y, max(z, (1 - far) * z)])
        angle = far * (SWERVE_RAD if self.way == "left" else -SWERVE_RAD)
        cosine, sine = math.cos(angle), math.sin(angle)
        return np.array([cosine * x - sine * y, sine * x + cosine * y, z])
