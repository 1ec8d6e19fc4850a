"""A move at the rig's top speed, what it shows of the arm, and the limits that follow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pes_models.robot.geometry import Pose
from pes_ros.rig.schema import Limits, Rig
from pes_ros.rig.values import Workspace

STROKE_M = 0.15
_MIN_STROKE_M = 0.08
TURN_RAD = 0.6
# The target waits for a slow arm here, short of where the gate would stop for contact.
_LEAD_SHARE = 0.8
_STILL_S = 0.6
_BLOCKED_S = 1.5
_PROGRESS = 0.01
_FOLLOWED = 0.7
_GRID_S = 0.01
_SPEED_WINDOW_S = 0.1
_KEEPS_UP = 0.85
_MARGIN = 0.8

Samples = Sequence[tuple[float, Pose]]
"""Poses with their stamps."""


def stroke_from(start: Pose, workspace: Workspace) -> np.ndarray | None:
    """The translation (3,) to try: up if there is room, or else the longest level one."""
    ways = [(0, 0, 1), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)]
    inside = workspace.nearest(start.position)
    strokes = [workspace.nearest(inside + STROKE_M * np.array(way)) - inside for way in ways]
    longest = max(strokes, key=lambda stroke: round(math.hypot(*stroke), 3))
    return longest if math.hypot(*longest) >= _MIN_STROKE_M else None


def turn_from(start: Pose, rig: Rig) -> np.ndarray:
    """The rotation vector (3,) to try: about the vertical, the way that ends nearer to home."""
    home = rig.home.pose if rig.home else start
    turns = [np.array([0.0, 0.0, angle]) for angle in (TURN_RAD, -TURN_RAD)]
    return min(turns, key=lambda turn: start.moved((0, 0, 0), turn).angle_rad(home))


class Stroke:
    """Targets from `start` to `end` at the speed limits. It is done once the arm stands still."""

    def __init__(self, start: Pose, end: Pose, limits: Limits) -> None:
        self.start, self.end = start, end
        self._target = start
        self._limits = limits
        self._farthest, self._still_s = -math.inf, 0.0

    @property
    def done(self) -> bool:
        return self._still_s >= (_STILL_S if self.followed else _BLOCKED_S)

    @property
    def followed(self) -> bool:
        return self._farthest >= _FOLLOWED

    def advance(self, measured: Pose, dt_s: float) -> Pose:
        limits, progress = self._limits, self.progress(measured)
        self._still_s += dt_s
        if progress > self._farthest + _PROGRESS:
            self._farthest, self._still_s = progress, 0.0
        ahead = self._target.toward(
            self.end, limits.max_speed_m_s * dt_s, limits.max_turn_rad_s * dt_s
        )
        self._target = measured.toward(
            ahead, _LEAD_SHARE * limits.max_lead_m, _LEAD_SHARE * limits.max_lead_rad
        )
        return self._target

    def progress(self, pose: Pose) -> float:
        """0 at the start and 1 at the end."""
        way = np.concatenate(self.start.offset_to(self.end))
        return float(np.concatenate(self.start.offset_to(pose)) @ way / (way @ way))


@dataclass(frozen=True)
class Response:
    """How far in time the arm trails its commands, and their top speeds in m/s or rad/s."""

    delay_s: float
    top_speed: float
    commanded_speed: float


def response(stroke: Stroke, commanded: Samples, measured: Samples) -> Response:
    """Measure how the arm followed a stroke.

    The delay is the area between the two curves, which is dead time and lag together.
    """
    grid_s = np.arange(measured[0][0], measured[-1][0], _GRID_S)
    sent, moved = (
        np.interp(grid_s, [at_s for at_s, _ in one], [stroke.progress(pose) for _, pose in one])
        for one in (commanded, measured)
    )
    window = round(_SPEED_WINDOW_S / _GRID_S)
    length = math.hypot(*np.concatenate(stroke.start.offset_to(stroke.end)))
    speeds = [
        float(np.max(curve[window:] - curve[:-window])) * length / _SPEED_WINDOW_S
        for curve in (moved, sent)
    ]
    # Each goes from 0 to 1 by its own ends, so that sag and friction do not count as delay.
    sent, moved = ((one - one[0]) / (one[-window:].mean() - one[0]) for one in (sent, moved))
    return Response(max(float(np.sum(sent - moved)) * _GRID_S, 0.0), *speeds)


def advice(rig: Rig, moving: Response, turning: Response) -> dict[str, Any]:
    """What the arm did, and under `rig` the values that suit it, by section and key."""
    limits, period_s = rig.limits, rig.actions.spec.period_s
    speed = _allowed(limits.max_speed_m_s, limits.max_lead_m, moving)
    turn = _allowed(limits.max_turn_rad_s, limits.max_lead_rad, turning)
    keeps_up = (speed, turn) == (limits.max_speed_m_s, limits.max_turn_rad_s)
    values: dict[str, dict[str, float]] = {
        "arm": {"command_delay_s": round(min(moving.delay_s, 1.0), 3)},
        "limits": {"max_speed_m_s": speed, "max_turn_rad_s": turn},
    }
    if not keeps_up:
        values["limits"] |= {
            "homing_speed_m_s": min(limits.homing_speed_m_s, speed),
            "homing_turn_rad_s": min(limits.homing_turn_rad_s, turn),
        }
        values["actions"] = {
            "position_scale_m": _rounded(speed * period_s, 3),
            "rotation_scale_rad": _rounded(turn * period_s, 3),
        }
    return {
        "keeps_up": keeps_up,
        "delay_s": moving.delay_s,
        "turn_delay_s": turning.delay_s,
        "top_speed_m_s": moving.top_speed,
        "top_turn_rad_s": turning.top_speed,
        "rig": values,
    }


def _allowed(limit: float, max_lead: float, seen: Response) -> float:
    """The limit itself if the arm kept up with it. A higher one has not been tried."""
    if seen.top_speed >= _KEEPS_UP * min(limit, seen.commanded_speed) and (
        limit * seen.delay_s <= _MARGIN * max_lead
    ):
        return limit
    return _rounded(_MARGIN * min(limit, seen.top_speed), 2)


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
