"""Leads an arm along a recorded path in closed loop, and picks the tick for each frame."""

import numpy as np

from pes_models.geometry import Pose, clip_norm
from pes_models.replay_path import Path
from pes_models.replay_settings import ReplaySettings

CORRECTION_GAIN_HZ = 1.5
"""Well damped on an arm whose delay and lag add up to 0.3 s or less."""
TICKS_PER_STEP_AT_REST = 1.1
"""Above 1, so that frames, of which a tick gives only one, catch up after a missed tick."""


class Tracker:
    """The target slides along the path, slower where the source was fast, and the arm trails it.

    Each frame is taken at the tick when the arm passes closest to its pose. So nothing depends on
    a model of the arm, nor on the arm that the source was recorded with.
    """

    def __init__(self, path: Path, settings: ReplaySettings, period_s: float, step: int) -> None:
        self._path = path
        self._settings = settings
        self._period_s = period_s
        self._phase = float(step)
        self._correction = np.zeros(7)
        self._stride_m = np.linalg.norm(path.strides, axis=1)
        self._ticks_per_step = TICKS_PER_STEP_AT_REST + self._stride_m / (
            settings.half_rate_speed_m_s * period_s
        )
        self._returning = False
        self._held_off = False
        self._was_near = False

    def arrived(self, step: int, pose: Pose, waited_s: float, settle: bool) -> bool:
        """Whether this tick's observation should be the frame for `step`."""
        settings = self._settings
        offset = self._path.recorded[step] - self._path.point(pose, step)
        error_m = np.linalg.norm(offset)
        was_near, self._was_near = self._was_near, bool(error_m <= settings.position_tolerance_m)
        self._held_off &= not self._was_near
        if self._phase < step:
            return False
        stride_m = self._stride_m[step]
        travel_m = stride_m / self._ticks_per_step[step]
        moving = travel_m > settings.position_tolerance_m / 5
        to_go_m = offset @ self._path.strides[step] / stride_m if moving else 0.0
        if error_m > settings.max_error_m:
            passed = not moving or to_go_m < 0
            self._returning |= waited_s > settings.patience_s or (passed and waited_s > 0)
            return False
        if waited_s > 2 * settings.patience_s:
            # Contact keeps the arm slightly off. Waiting at each further step would not help.
            self._held_off = True
            return True
        self._returning |= waited_s > settings.patience_s
        if settle:
            return bool(was_near and error_m <= settings.settle_tolerance_m)
        if self._phase == step and not self._held_off:
            return self._was_near
        if moving:
            return bool(to_go_m <= travel_m / 2)
        return self._was_near or self._held_off or self._leaving(step, pose)

    def target(self, step: int, reach: int, pose: Pose, dt_s: float, captured: bool) -> Pose:
        """The next target, while `step` is awaited and the path is open as far as `reach`."""
        settings, path = self._settings, self._path
        point = path.point(pose, step)
        self._returning &= not captured
        offset = path.offset(point, min(max(step - 2, 0), self._phase), self._phase)
        if self._phase <= step:
            offset = path.offset(point, self._phase, self._phase) * (
                self._phase == int(self._phase)
            )
        self._correction = clip_norm(
            self._correction + CORRECTION_GAIN_HZ * dt_s * offset, settings.max_correction_m
        )
        if self._returning:
            self._phase = max(self._phase - 2.0, float(step))
        else:
            horizon = step + settings.patience_s / self._period_s
            stride = 1.0 / self._ticks_per_step[round(self._phase)]
            phase = min(self._phase + stride, horizon, reach)
            lead = path.at(phase) + self._correction - point
            if phase <= step or np.linalg.norm(lead[:3]) <= settings.max_lead_m:
                self._phase = max(self._phase, phase)
        wanted = path.pose(path.at(self._phase) + self._correction)
        return pose.toward(wanted, settings.max_lead_m, settings.max_lead_rad)

    def _leaving(self, step: int, pose: Pose) -> bool:
        """Whether the arm is nearer to a later part of the path, so waiting would not help."""
        point = self._path.point(pose, step)
        later_m = np.linalg.norm(self._path.offset(point, step, self._phase))
        return bool(later_m < np.linalg.norm(self._path.points[step] - point) / 2)
