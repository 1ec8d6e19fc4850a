"""The slow way from wherever the arm is to a replay's first pose."""

import math

from pes_models.replay.settings import ReplaySettings
from pes_models.robot.geometry import Pose


class Approach:
    """Moves a target in straight lines: up, across and down when far, and directly when near."""

    def __init__(self, pose: Pose, goal: Pose, settings: ReplaySettings) -> None:
        self.target = pose
        self._settings = settings
        self._waypoints = [goal]
        if math.dist(pose.position[:2], goal.position[:2]) > settings.lift_m:
            low, high = sorted((pose.position[2], goal.position[2]))
            height = max(low + settings.lift_m, high)
            self._waypoints[:0] = [
                end.moved((0.0, 0.0, height - end.position[2])) for end in (pose, goal)
            ]

    @property
    def done(self) -> bool:
        return not self._waypoints

    def advance(self, pose: Pose, dt_s: float) -> bool:
        """Move the target on. False if the arm is too far behind, so that the target must wait."""
        settings = self._settings
        if (
            pose.distance_m(self.target) > (settings.max_correction_m + settings.max_lead_m) / 2
            or pose.angle_rad(self.target) > settings.max_lead_rad / 2
        ):
            return False
        waypoint = self._waypoints[0]
        self.target = self.target.toward(
            waypoint, settings.approach_speed_m_s * dt_s, settings.approach_speed_rad_s * dt_s
        )
        if self.target.distance_m(waypoint) + self.target.angle_rad(waypoint) < 1e-6:
            self._waypoints.pop(0)
        return True
