"""Turns goals at the control rate into a smooth stream that keeps to the limits."""

import math

import numpy as np

from pes_models.robot.geometry import Pose, clip_norm
from pes_models.robot.route import turn_between
from pes_ros.control.bounds import PoseBounds
from pes_ros.rig.schema import Limits

# A turn along the bound brakes on a tangent, which leaves it by less than this.
_TANGENT_RAD = 0.01


class Follower:
    """A pose that chases a goal, within the rig's bounds and the speed and acceleration limits."""

    def __init__(self, start: Pose, bounds: PoseBounds, limits: Limits) -> None:
        self.pose = self._ramp = start
        self._bounds = bounds
        self._workspace = bounds.workspace
        self._max_angle_rad = max(bounds.max_angle_rad, bounds.angle_rad(start))
        self._limits = limits
        self._velocity = np.zeros(3)
        self._spin = np.zeros(3)

    def advance(self, goal: Pose, arrive_in_s: float, dt_s: float) -> Pose:
        limits = self._limits
        inside, ramp = self._bounds.goal(goal, self._ramp), self._ramp
        # Chasing each goal itself would brake towards it, and judder at the control rate.
        share = dt_s / max(arrive_in_s, dt_s)
        self._ramp = ramp = ramp.moved(
            share * (inside.position - ramp.position), share * turn_between(ramp, inside)
        )
        translation, rotvec = ramp.position - self.pose.position, turn_between(self.pose, ramp)
        velocity = _next_velocity(
            self._velocity, translation, limits.max_speed_m_s, limits.max_acceleration_m_s2, dt_s
        )
        if not self._can_stop_in_the_box(velocity, dt_s):
            braking = clip_norm(self._velocity, limits.max_acceleration_m_s2 * dt_s)
            velocity = self._velocity - braking
        self._velocity = velocity
        spin = _next_velocity(
            self._spin, rotvec, limits.max_turn_rad_s, limits.max_turn_acceleration_rad_s2, dt_s
        )
        if not self._can_stop_within_the_angle(spin, dt_s):
            spin = self._spin - clip_norm(self._spin, limits.max_turn_acceleration_rad_s2 * dt_s)
        self._spin = spin
        self.pose = self.pose.moved(velocity * dt_s, spin * dt_s)
        return self.pose

    def _can_stop_in_the_box(self, velocity: np.ndarray, dt_s: float) -> bool:
        """A goal in the box is not enough: momentum could carry a curve through a wall.

        A stop may have latched a pose outside. From there it may only come nearer.
        """
        coasting_s = dt_s + math.hypot(*velocity) / (2 * self._limits.max_acceleration_m_s2)
        position = self.pose.position
        outside_m = self._workspace.distance_m(position + velocity * coasting_s)
        return outside_m <= self._workspace.distance_m(position) + 1e-12

    def _can_stop_within_the_angle(self, spin: np.ndarray, dt_s: float) -> bool:
        speed = math.hypot(*spin)
        coasting_s = dt_s + speed / (2 * self._limits.max_turn_acceleration_rad_s2)
        limit_rad = self._max_angle_rad + _TANGENT_RAD
        if (angle_rad := self._bounds.angle_rad(self.pose)) + speed * coasting_s <= limit_rad:
            return True
        stop = self.pose.moved(np.zeros(3), spin * coasting_s)
        return self._bounds.angle_rad(stop) <= max(limit_rad, angle_rad)


def _next_velocity(
    velocity: np.ndarray,
    offset: np.ndarray,
    max_speed: float,
    max_acceleration: float,
    dt_s: float,
) -> np.ndarray:
    change = max_acceleration * dt_s
    # The highest speed from which stepwise braking still ends at the goal.
    stoppable = math.sqrt(change**2 / 4 + 2 * max_acceleration * math.hypot(*offset)) - change / 2
    wanted = clip_norm(offset / dt_s, min(max_speed, stoppable))
    return velocity + clip_norm(wanted - velocity, change)
