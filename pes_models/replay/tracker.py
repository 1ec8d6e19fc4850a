"""Leads an arm along a recorded path in closed loop, and picks the tick for each frame."""

import math
from collections import deque

import numpy as np
from scipy.ndimage import maximum_filter1d

from pes_models.replay.path import ReferencePath
from pes_models.replay.settings import ReplaySettings
from pes_models.robot.geometry import Pose, clip_norm

CORRECTION_GAIN_HZ = 1.2
"""Well damped on an arm whose delay and lag add up to `RESPONSE_S` or less."""
RESPONSE_S = 0.3
"""The time that an arm is given to follow, before its distance from the target counts as error."""
_LEAD_SHARE = 0.7
"""Of `max_lead_m`, for an arm with a known delay. The rest is left for the correction."""
_FEED_FORWARD = 0.3
"""The share of a known delay that is made up. More would overshoot where it is dead time."""


class Tracker:
    """A path follower, whose target slides along the path, slower where the source was fast.

    Each frame is taken at the tick when the arm passes closest to its pose. So nothing depends on
    a model of the arm, nor on the arm that the source was recorded with. A known `delay_s` sets
    the pace, and pushes the target ahead so that the arm cuts fewer corners.
    """

    def __init__(
        self,
        path: ReferencePath,
        settings: ReplaySettings,
        period_s: float,
        step: int,
        delay_s: float,
    ) -> None:
        self._path = path
        self._settings = settings
        self._horizon_steps = settings.patience_s / period_s
        self._phase = float(step)
        self._correction = np.zeros(7)
        self._stride_m = np.linalg.norm(path.strides, axis=1)
        # Slowing down early and speeding up late lets frames, of which a tick gives one, catch up.
        speed_m_s = maximum_filter1d(self._stride_m, 5) / period_s
        self._ticks_per_step = np.maximum(
            1 + speed_m_s / settings.half_rate_speed_m_s,
            speed_m_s * delay_s / (_LEAD_SHARE * settings.max_lead_m),
        )
        self._ticks_ahead = _FEED_FORWARD * delay_s / period_s
        response_s = max(RESPONSE_S, 1.3 * delay_s + 2 * period_s if delay_s else 0.0)
        self._gain_hz = CORRECTION_GAIN_HZ * RESPONSE_S / response_s
        self._response_ticks = math.ceil(response_s / period_s)
        self._recent_phases = deque([self._phase], maxlen=self._response_ticks + 1)
        self._returning = False
        self._held_off = False
        self._near_ticks = 0

    def arrived(self, step: int, pose: Pose, waited_s: float, settle: bool) -> bool:
        """Whether this tick's observation should be the frame for `step`."""
        settings, path = self._settings, self._path
        point = path.point(pose, step)
        error_m = math.dist(path.recorded[step], point)
        near = error_m <= settings.position_tolerance_m
        self._near_ticks = self._near_ticks + 1 if near else 0
        self._held_off &= not near
        if self._phase < step:
            return False
        slack_m = settings.position_tolerance_m / 2
        to_later_path_m = np.linalg.norm(path.offset(point, step, self._phase))
        passed = bool(to_later_path_m + slack_m < math.dist(path.points[step], point))
        self._returning |= waited_s > settings.patience_s
        if error_m > settings.max_error_m:
            self._returning |= passed
            return False
        if waited_s > 2 * settings.patience_s:
            # Contact keeps the arm slightly off. Waiting at each further step would not help.
            self._held_off = True
            return True
        if settle:
            # At the start it waits longer, because sag shows only once the first target acts.
            ticks = 2 if step else self._response_ticks
            return self._near_ticks >= ticks and error_m <= settings.settle_tolerance_m
        if self._phase == step or self._returning:
            return near or self._held_off
        stride_m = self._stride_m[step]
        to_go_m = (path.recorded[step] - point) @ path.strides[step] / (stride_m + 1e-9)
        half_tick_m = stride_m / self._ticks_per_step[step] / 2
        slack_m = settings.max_error_m if self._held_off else slack_m
        return bool(passed or to_go_m <= max(half_tick_m, slack_m))

    def target(self, step: int, reach: int, pose: Pose, dt_s: float, captured: bool) -> Pose:
        """The next target, while `step` is awaited and the path is open as far as `reach`."""
        settings, path = self._settings, self._path
        point = path.point(pose, step)
        self._returning &= not captured
        # An arm that is merely behind on the path needs no correction: that would wind up.
        self._recent_phases.append(self._phase)
        offset = path.offset(point, min(self._recent_phases), max(self._recent_phases))
        self._correction = clip_norm(
            self._correction + self._gain_hz * dt_s * offset, settings.max_correction_m
        )
        if self._returning:
            self._phase = max(self._phase - 2.0, float(step))
        else:
            lead_m = np.linalg.norm((path.at(self._phase) + self._correction - point)[:3])
            room = np.clip(4 * (1 - lead_m / settings.max_lead_m), 0.0, 1.0)
            phase = self._phase + room / self._ticks_per_step[round(self._phase)]
            self._phase = max(self._phase, min(phase, step + self._horizon_steps, reach))
        wanted = path.pose(path.at(self._phase) + self._correction + self._push(reach))
        return pose.toward(wanted, settings.max_lead_m, settings.max_lead_rad)

    def _push(self, reach: int) -> np.ndarray:
        """Along the target's velocity, but never past the place where the arm must stop."""
        if self._returning:
            return np.zeros(7)
        path = self._path
        here, stop = path.at(self._phase), path.points[min(reach, len(path.points) - 1)]
        velocity = here - path.at(self._recent_phases[-1])
        return clip_norm(velocity * self._ticks_ahead, math.dist(here, stop))
