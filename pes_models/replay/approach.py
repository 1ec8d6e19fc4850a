"""The slow way from wherever the arm is to a replay's first pose."""

import math

from pes_models.replay.settings import ReplaySettings
from pes_models.robot.geometry import Pose
from pes_models.robot.route import Route, Waypoint, lift_and_cross, signed_like


class Approach(Route):
    """A route that goes up, across and down when its goal is far, and directly when it is near."""

    def __init__(self, pose: Pose, goal: Pose, settings: ReplaySettings) -> None:
        goal, waypoints = signed_like(goal, pose), []
        if math.dist(pose.position[:2], goal.position[:2]) > settings.lift_m:
            low, high = sorted((pose.position[2], goal.position[2]))
            waypoints = lift_and_cross(pose, goal, max(low + settings.lift_m, high))
        speeds = (settings.approach_speed_m_s, settings.approach_speed_rad_s)
        super().__init__(pose, [*waypoints, Waypoint(goal)], *speeds)
        self._settings = settings

    def is_followed(self, pose: Pose) -> bool:
        """Whether the arm is near enough to the target for that to move on."""
        settings = self._settings
        return (
            pose.distance_m(self.target) <= (settings.max_correction_m + settings.max_lead_m) / 2
            and pose.angle_rad(self.target) <= settings.max_lead_rad / 2
        )
