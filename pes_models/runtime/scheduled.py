"""A policy that answers in chunks, behind the `reset` and `act` of one that takes single steps."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import numpy as np

from pes_models.robot.actions import ACTION_SIZE, ActionSpec
from pes_models.robot.geometry import Pose
from pes_models.robot.observation import Observation
from pes_models.runtime.chunks import ChunkPlayer

Reference = Literal["observed", "measured", "target"]
"""What a chunk's rows are added to: the pose in the observation that it answers or, step by step,
the measured pose or the last target."""
PredictMotion = Callable[[Sequence[Observation]], np.ndarray]
"""From the last observations, oldest first, to rows (steps, 7): a translation in metres and a
rotation vector in radians, along the base frame's axes, and the gripper as in an action."""


class ScheduledPolicy:
    """Turns chunks into actions in the convention `spec`. `predict` gets `history` observations."""

    def __init__(
        self,
        predict: PredictMotion,
        reference: Reference,
        spec: ActionSpec,
        player: ChunkPlayer,
        history: int = 1,
    ) -> None:
        self.player = player
        self._predict, self._reference, self._spec = predict, reference, spec
        self._seen: deque[Observation] = deque(maxlen=history)
        self._history = history
        self._start = self._target = Pose()

    def reset(self) -> None:
        """Forget the past. Call it at each start, and after anyone else has moved the arm."""
        self.player.reset()
        self._seen.clear()

    @property
    def needs_images(self) -> bool:
        """Whether the next step's images may be looked at."""
        return self._history > 1 or self.player.may_ask

    def act(self, observation: Observation) -> np.ndarray | None:
        """The action (7,). Until the first chunk comes it holds still. None if none is left."""
        measured = observation.pose
        if not self._seen:
            self._start = self._target = measured
            self._seen.extend([observation] * self._history)
        self._seen.append(observation)
        last_target = observation.target or self._target
        row = self.player.next_action(partial(self._rows, tuple(self._seen), self._start))
        if row is None:
            return None if self.player.started else np.zeros(ACTION_SIZE, np.float32)
        origin = {"observed": self._start, "measured": measured, "target": last_target}
        target = origin[self._reference].moved(row[:3], row[3:6])
        action = self._spec.action(target, False, measured, last_target)
        action[6] = np.clip(row[6], -1, 1)
        self._target = self._spec.target(action, measured, last_target)
        return action

    def _rows(self, seen: Sequence[Observation], start: Pose) -> np.ndarray:
        """Targets are all measured from `start`, so that those of two chunks can be blended."""
        rows = np.array(self._predict(seen), np.float64)
        if self._reference == "observed":
            for row in rows:
                row[:3], row[3:6] = start.offset_to(seen[-1].pose.moved(row[:3], row[3:6]))
        return rows
