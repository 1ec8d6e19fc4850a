"""Replay: take an arm through a recorded episode again, and say which frame each tick is for."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from pes_models.dataset.episode import Episode
from pes_models.replay.approach import Approach
from pes_models.replay.gripper import MOVED_M, GripperSync
from pes_models.replay.path import ReferencePath
from pes_models.replay.settings import ReplaySettings
from pes_models.replay.tracker import Tracker
from pes_models.robot.geometry import Pose

__all__ = ["Replay", "ReplayCommand", "ReplaySettings"]


@dataclass(frozen=True, eq=False)
class ReplayCommand:
    """What to command now.

    Attributes:
        capture: The source step that this tick's observation is the frame for, if any.
        position_error_m: From the source's pose at that step, or else at the awaited step.
        rotation_error_rad: The same, for orientation.
    """

    target: Pose
    closed: bool
    capture: int | None
    position_error_m: float
    rotation_error_rad: float


class Replay:
    """One episode's replay. It has no clock: call `update` once per tick, at the source's rate.

    An arm that starts on the source's first pose gets the source's own targets, one per tick, for
    as long as that reproduces the source. Otherwise it goes to the start and is led along the
    measured path, stopping at each of `settle_steps`. docs/method.md has the details.

    Attributes:
        step: The source step whose frame comes next, which is also the number of frames taken.
        failure: Why the replay stopped early. The target is then the pose measured at that tick,
            or the last target if that pose was not valid.
    """

    def __init__(
        self,
        source: Episode,
        settings: ReplaySettings,
        settle_steps: Collection[int] = (),
        delay_s: float = 0.0,
    ) -> None:
        """`delay_s` is how far the arm trails its commands, or 0 if that was not measured."""
        self.source = source
        self.settings = settings
        self.step = 0
        self.failure: str | None = None
        self._delay_s = delay_s
        self._settle_steps = {0, *settle_steps}
        self._period_s = source.setup.actions.period_s
        self._radius_m = settings.position_tolerance_m / settings.rotation_tolerance_rad
        self._gripper = GripperSync(source, settings)
        self._approach: Approach | None = None
        self._tracker: Tracker | None = None
        self._target: Pose | None = None
        self._closed = self._gripper.closed_at_start
        self._now_s = self._progress_s = -math.inf

    @property
    def done(self) -> bool:
        """Whether the replay has ended, with every frame taken or with a failure."""
        return self.failure is not None or self.step == len(self.source)

    def update(self, now_s: float, pose: Pose, gripper_width_m: float) -> ReplayCommand:
        """The command for this tick, given the state that belongs to its images."""
        step = self.step
        recorded = Pose.from_array(self.source.pose[min(step, len(self.source) - 1)])
        if not self.done:
            if not (pose.is_valid() and math.isfinite(gripper_width_m + now_s)):
                self.failure = "The robot's state is not a valid pose and width. Check its driver."
            elif now_s < self._now_s:
                self.failure = "Time ran backwards. Check the clock of the robot's driver."
            else:
                self._advance(now_s, pose, gripper_width_m, recorded)
            if self.failure and pose.is_valid():
                # Latched, because following the measured pose would let a sagging arm sink.
                self._target = pose
        return ReplayCommand(
            self._target or pose,
            self._closed,
            step if self.step > step else None,
            pose.distance_m(recorded),
            pose.angle_rad(recorded),
        )

    def _advance(self, now_s: float, pose: Pose, width_m: float, recorded: Pose) -> None:
        if self._target is None:
            self._progress_s = now_s
        dt_s = min(now_s - self._now_s, self._period_s)
        self._now_s = now_s
        if not (self._approach or self._tracker):
            if self._repeats(pose, width_m, recorded):
                self._target = Pose.from_array(self.source.target[self.step])
                self._capture(width_m)
                return
            path = ReferencePath(self.source.pose, self._radius_m)
            self._tracker = Tracker(path, self.settings, self._period_s, self.step, self._delay_s)
            if self.step == 0:
                self._approach = Approach(pose, recorded, self.settings)
        if self._approach and not self._approach.done:
            if self._approach.is_followed(pose):
                self._approach.advance(dt_s)
                self._progress_s = now_s
            self._target = self._approach.target
        else:
            self._track(pose, width_m, dt_s)
        if not self.done and now_s - self._progress_s > self.settings.timeout_s:
            self.failure = self._timeout_message(pose, width_m, recorded)

    def _repeats(self, pose: Pose, width_m: float, recorded: Pose) -> bool:
        error_m = math.hypot(pose.distance_m(recorded), pose.angle_rad(recorded) * self._radius_m)
        width_error_m = abs(width_m - self.source.gripper_width_m[self.step])
        return error_m <= self.settings.repeat_tolerance_m and width_error_m <= MOVED_M

    def _track(self, pose: Pose, width_m: float, dt_s: float) -> None:
        assert self._tracker
        step, fingers = self.step, self._gripper
        reach = fingers.reach(self._now_s, width_m)
        self.failure = fingers.failure
        if reach < step:
            self._progress_s = self._now_s  # The wait for the fingers has its own timeout.
        waited_s = self._now_s - self._progress_s
        settle = step in self._settle_steps
        arrived = self._tracker.arrived(step, pose, waited_s, settle)
        if arrived and step <= reach and not self.failure and (step or fingers.ready(width_m)):
            self._capture(width_m)
        if self.step == len(self.source):
            last = Pose.from_array(self.source.target[-1])
            self._target = pose.toward(last, self.settings.max_lead_m, self.settings.max_lead_rad)
        else:
            reach = min([reach, *(stop for stop in self._settle_steps if stop >= self.step)])
            self._target = self._tracker.target(self.step, reach, pose, dt_s, self.step > step)

    def _capture(self, width_m: float) -> None:
        self._gripper.check_grasp(self.step, width_m)
        self.failure = self._gripper.failure
        if not self.failure:
            self._closed = self._gripper.commanded(self.step, self._now_s, width_m)
            self._progress_s = self._now_s
            self.step += 1

    def _timeout_message(self, pose: Pose, width_m: float, recorded: Pose) -> str:
        if self.step == 0 and not self._gripper.ready(width_m):
            return (
                f"The gripper is {width_m * 1000:.0f} mm wide, but the source starts at "
                f"{self.source.gripper_width_m[0] * 1000:.0f} mm. Check the gripper's driver."
            )
        where = f"step {self.step}" if self.step else "the start"
        return (
            f"The arm did not reach {where} within {self.settings.timeout_s:g} s: it is "
            f"{pose.distance_m(recorded) * 1000:.0f} mm and "
            f"{math.degrees(pose.angle_rad(recorded)):.0f} degrees away. "
            "Check for an obstacle or a misplaced object, and that the arm follows its targets."
        )
