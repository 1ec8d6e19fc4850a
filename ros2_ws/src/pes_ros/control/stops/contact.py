"""When the arm has met something, or been pushed, and how it may then back away."""

import math

import numpy as np

from pes_models.robot.geometry import Pose
from pes_ros.rig.schema import Limits

# Distances and angles from the target at which the arm is not where it should be.
NOT_ARRIVED = (0.02, 0.15)
MOVED_AWAY = (0.03, 0.2)
_STANDS = (0.002, 0.02)
_SLOWEST_ARM_S = 0.4
# As shares of the rig's limits: the rise allowed while backing away, and the load that ends it.
_RISE, _RELIEVED = 0.25, 0.9
_FURTHER_M = 0.001


class LeadLimit:
    """Watches how far the target is from the arm, for as long as one source or route drives."""

    def __init__(self, limits: Limits, on_route: bool) -> None:
        self._max_lead = np.array([limits.max_lead_m, limits.max_lead_rad])
        if on_route:
            # A slow route needs little lead, and more would be set free if the arm came loose.
            speeds = np.array([limits.homing_speed_m_s, limits.homing_turn_rad_s])
            self._max_lead = np.minimum(self._max_lead, NOT_ARRIVED + speeds * _SLOWEST_ARM_S)
        self._standing: Pose | None = None
        self._least_lead = np.zeros(2)

    def fault(self, target: Pose, measured: Pose) -> str | None:
        lead = apart(target, measured)
        if (lead > self._max_lead).any():
            return (
                f"contact: the target leads the arm by {lead[0] * 100:.1f} cm and "
                f"{lead[1]:.2f} rad. The arm is blocked, or its controller is not following"
            )
        if self._standing is None or (apart(target, self._standing) > _STANDS).any():
            self._standing, self._least_lead = target, lead
        self._least_lead = np.minimum(self._least_lead, lead)
        if (lead - self._least_lead > MOVED_AWAY).any():
            return "contact: the arm was pushed away from a target that stood still"
        return None


class WrenchLimit:
    """The limit on force and torque. A load that is there on arming may stay, but not grow."""

    def __init__(self, limits: Limits) -> None:
        self._limit = self._allowed = np.array([limits.max_force_n, limits.max_torque_nm])
        self._inwards: np.ndarray | None = None
        self._is_a_guess = True
        self._armed_at = self._unloaded_at = np.zeros(3)

    @property
    def overloaded(self) -> bool:
        return bool((self._allowed > self._limit).any())

    def on_arming(self, wrench: np.ndarray, pose: Pose) -> None:
        self._allowed = np.where(wrench > self._limit, wrench + _RISE * self._limit, self._limit)
        self._armed_at = pose.position

    def fault(self, wrench: np.ndarray, target: Pose, measured: Pose) -> str | None:
        if (wrench > self._allowed).any():
            lead = target.position - measured.position
            self._is_a_guess = not self.overloaded
            # An arm that went against its lead was pushed, and met nothing on its own way.
            led = lead @ (measured.position - self._unloaded_at) >= 0
            length_m = math.hypot(*lead)
            self._inwards = lead / length_m if led and length_m > 2 * _FURTHER_M else None
            return (
                f"contact: {wrench[0]:.0f} N and {wrench[1]:.1f} Nm pass the rig's limits. "
                "Arm the gate, and back away"
            )
        if (wrench < self._limit / 2).all():
            self._unloaded_at = measured.position
        lower = np.minimum(self._allowed, wrench + _RISE * self._limit)
        self._allowed = np.where(wrench > _RELIEVED * self._limit, lower, self._limit)
        if not self.overloaded:
            self._inwards = None
        return None

    def pushes_further(self, goal: Pose) -> bool:
        """Whether the goal lies within 60 degrees of the way that led to the present overload.

        A guess at that way is refused only once. It is certain if going on has raised the force.
        """
        if self._inwards is None or not self.overloaded:
            return False
        step = goal.position - self._armed_at
        further = bool(step @ self._inwards > max(_FURTHER_M, math.hypot(*step) / 2))
        if further and self._is_a_guess:
            self._inwards = None
        return further


def apart(first: Pose, second: Pose) -> np.ndarray:
    """The distance and the angle between two poses."""
    return np.array([first.distance_m(second), first.angle_rad(second)])
