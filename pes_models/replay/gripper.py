"""Keeps a replay in step with the gripper, and checks what the gripper holds."""

from collections import deque
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from pes_models.dataset.episode import Episode
from pes_models.replay.settings import ReplaySettings
from pes_models.robot.actions import gripper_closes

STILL_S = 0.15
STILL_M = 0.001
MOVED_M = 0.003


@dataclass(frozen=True)
class Stroke:
    """One motion of the source's fingers, from its command at step `first` until step `last`.

    `finished` is False if the next command, or the end, came while they were still moving.
    """

    first: int
    last: int
    finished: bool


class GripperSync:
    """Says how far the replay may go, given how far the fingers have come.

    Attributes:
        commands: For each source step, whether the gripper was told to close.
        closed_at_start: The command that holds before the first step.
    """

    def __init__(self, source: Episode, settings: ReplaySettings) -> None:
        self._settings = settings
        self._widths = source.gripper_width_m
        self._still_steps = max(2, round(STILL_S * source.setup.actions.rate_hz))
        self.commands: list[bool] = list(
            accumulate(
                source.gripper_commands.tolist(),
                lambda closed, value: gripper_closes(value, closed),
                initial=False,
            )
        )[1:]
        changes = np.flatnonzero(np.diff([False, *self.commands])).tolist()
        self._strokes: deque[Stroke] = deque()
        self._holding = np.zeros(len(source), dtype=bool)
        self.closed_at_start = False
        for first, end in zip(changes, [*changes[1:], len(source) - 1], strict=False):
            stroke = self._find_stroke(first, end)
            self._strokes.append(stroke)
            if self.commands[first] and stroke.finished:
                self._holding[stroke.last : end + 1] = True
            if stroke.last == 0 and end >= self._still_steps:
                self.closed_at_start = self._holding[: end + 1] = True
        self._recent: deque[float] = deque(maxlen=self._still_steps + 1)
        self._started: tuple[float, float] | None = None
        self.failure: str | None = None

    @property
    def stop_step(self) -> int | None:
        """The next step at which the gripper gets a new command."""
        return self._strokes[0].first if self._strokes else None

    def ready(self, width_m: float) -> bool:
        """Whether the fingers have opened, or closed, as far as at the source's start."""
        short_m = (self._widths[0] - width_m) * (-1 if self.closed_at_start else 1)
        return bool(short_m <= self._settings.grasp_tolerance_m)

    def commanded(self, step: int, now_s: float, width_m: float) -> bool:
        """Note that the frame for `step` was taken, and return the command that follows it."""
        while self._strokes and self._strokes[0].first < step >= self._strokes[0].last:
            self._strokes.popleft()
            self._started = None
        if step == self.stop_step:
            self._started = now_s, width_m
        return self.commands[step]

    def reach(self, now_s: float, width_m: float) -> int:
        """The last step that the replay may go on to. Call it once per tick."""
        self._recent.append(width_m)
        if not self._strokes:
            return len(self._widths) - 1
        stroke = self._strokes[0]
        if self._started is None:
            return stroke.first
        started_s, started_m = self._started
        closing = self.commands[stroke.first]
        remaining_m = (width_m - self._widths[stroke.first : stroke.last + 1]) * (
            1 if closing else -1
        )
        ahead = np.flatnonzero(remaining_m > MOVED_M)
        still = len(self._recent) > self._still_steps and np.ptp(self._recent) < STILL_M
        if len(ahead) == 0 or stroke.first == stroke.last:
            # Fingers that close on nothing also pass the source's width, so a grasp must end.
            arrived = still or not (closing and stroke.finished)
        else:
            arrived = still and abs(width_m - started_m) > MOVED_M
        if arrived:
            self._strokes.popleft()
            self._started = None
            return self._strokes[0].first if self._strokes else len(self._widths) - 1
        if now_s - started_s > self._settings.gripper_timeout_s:
            self.failure = (
                f"The gripper did not {'close' if closing else 'open'} within "
                f"{self._settings.gripper_timeout_s:g} s at step {stroke.first}. "
                "Check its driver, or raise gripper_timeout_s."
            )
        first_ahead = stroke.first + int(ahead[0]) if len(ahead) else stroke.last
        return max(stroke.first, first_ahead - 1)

    def check_grasp(self, step: int, width_m: float) -> None:
        """Fail if the source held something at `step`, or nothing, and the width differs."""
        expected_m = self._widths[step]
        if self._holding[step] and abs(width_m - expected_m) > self._settings.grasp_tolerance_m:
            self.failure = (
                f"The grasp is {width_m * 1000:.0f} mm wide at step {step}, but was "
                f"{expected_m * 1000:.0f} mm in the source. The object is misplaced or slipped: "
                "put the scene back and replay this episode again."
            )

    def _find_stroke(self, first: int, end: int) -> Stroke:
        widths = self._widths[: end + 1]
        moved = np.flatnonzero(np.abs(widths[first:] - widths[first]) > MOVED_M)
        if len(moved) == 0:
            return Stroke(first, first, finished=False)
        for step in range(first + int(moved[0]), end - self._still_steps + 1):
            if np.ptp(widths[step : step + self._still_steps + 1]) < STILL_M:
                return Stroke(first, step, finished=True)
        return Stroke(first, end, finished=False)
