"""The routes that the gate drives by itself: homing and jogging."""

import numpy as np

from pes_models.robot.geometry import Pose
from pes_models.robot.route import Route, Waypoint, lift_and_cross
from pes_ros.rig.schema import Limits
from pes_ros.rig.values import Workspace

JOG_M = 0.02
_GRIPPER_S = 0.8
_SETTLE_S = 0.5


def route_over(start: Pose, end: Pose, workspace: Workspace, limits: Limits) -> Route:
    """A route that waits for the fingers, lifts, crosses, and comes down on `end`."""
    waypoints = [Waypoint(start, _GRIPPER_S)]
    if start.distance_m(end) > 0.01:
        lifted_m = max(start.position[2] + limits.homing_lift_m, end.position[2])
        height_m = min(lifted_m, max(workspace.max_m[2], start.position[2]))
        waypoints += lift_and_cross(start, end, height_m)
    waypoints.append(Waypoint(end, _SETTLE_S))
    return Route(start, waypoints, limits.homing_speed_m_s, limits.homing_turn_rad_s)


def jog_route(start: Pose, axis: int, limits: Limits) -> Route:
    """A route of 2 cm along one of the base frame's axes, a pause to look, and back."""
    out = start.moved(np.eye(3)[axis] * JOG_M)
    waypoints = [Waypoint(out, 2 * _SETTLE_S), Waypoint(start, _SETTLE_S)]
    return Route(start, waypoints, limits.homing_speed_m_s, limits.homing_turn_rad_s)
