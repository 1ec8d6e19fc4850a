"""Turns goals at the control rate into a smooth stream that keeps to the limits."""

import math

import numpy as np

from pes_models.geometry import Pose, clip_norm
from pes_ros.rig.schema import Limits
from pes_ros.rig.values import Workspace


class Follower:
    """A pose that chases a goal, within the box and the speed and acceleration limits."""

    def __init__(self, start: Pose, workspace: Workspace, limits: Limits) -> None:
        self.pose = self._ramp = start
        self._workspace = workspace
        self._limits = limits
        self._velocity = np.zeros(3)
        self._spin = np.zeros(3)

    def advance(self, goal: Pose, arrive_in_s: float, dt_s: float) -> Pose:
        limits = self._limits
        inside = Pose(self._workspace.nearest(goal.position), goal.quaternion)
        # Chasing each goal itself would brake towards it, and judder at the control rate.
        share = dt_s / max(arrive_in_s, dt_s)
        self._ramp = self._ramp.moved(*(share * part for part in self._ramp.offset_to(inside)))
        translation, rotvec = self.pose.offset_to(self._ramp)
        velocity = _next_velocity(
            self._velocity, translation, limits.max_speed_m_s, limits.max_acceleration_m_s2, dt_s
        )
        if not self._can_stop_in_the_box(velocity, dt_s):
            braking = clip_norm(self._velocity, limits.max_acceleration_m_s2 * dt_s)
            velocity = self._velocity - braking
        self._velocity = velocity
        self._spin = _next_velocity(
            self._spin, rotvec, limits.max_turn_rad_s, limits.max_turn_acceleration_rad_s2, dt_s
        )
        self.pose = self.pose.moved(velocity * dt_s, self._spin * dt_s)
        return self.pose

    def _can_stop_in_the_box(self, velocity: np.ndarray, dt_s: float) -> bool:
        """A goal in the box is not enough: momentum could carry a curve through a wall.

        A stop may have latched a pose outside. From there it may only come nearer.
        """
        coasting_s = dt_s + math.hypot(*velocity) / (2 * self._limits.max_acceleration_m_s2)
        position = self.pose.position
        outside_m = self._workspace.distance_m(position + velocity * coasting_s)
        return outside_m <= self._workspace.distance_m(position) + 1e-12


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
