"""Slow moves through fixed waypoints: homing, the frame check, and pointing."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pes_models.robot.geometry import Pose, clip_norm
from pes_ros.control.bounds import turn_between
from pes_ros.rig.schema import Limits
from pes_ros.rig.values import Workspace

JOG_M = 0.02
_GRIPPER_S = 0.8
_SETTLE_S = 0.5


@dataclass(frozen=True)
class Waypoint:
    pose: Pose
    wait_s: float = 0.0


class Route:
    """A goal that travels through the waypoints at the homing speed.

    Their quaternions' signs say which way round it turns, as in `bounds`.
    """

    def __init__(self, start: Pose, waypoints: Iterable[Waypoint], limits: Limits) -> None:
        self.goal = start
        self._waypoints = deque(waypoints)
        self._limits = limits
        self._waited_s = 0.0

    @property
    def done(self) -> bool:
        return not self._waypoints

    def advance(self, dt_s: float) -> Pose:
        waypoint, limits = self._waypoints[0], self._limits
        self.goal = self.goal.moved(
            clip_norm(waypoint.pose.position - self.goal.position, limits.homing_speed_m_s * dt_s),
            clip_norm(turn_between(self.goal, waypoint.pose), limits.homing_turn_rad_s * dt_s),
        )
        if self.goal.distance_m(waypoint.pose) < 1e-6 and self.goal.angle_rad(waypoint.pose) < 1e-5:
            self._waited_s += dt_s
            if self._waited_s >= waypoint.wait_s:
                self._waypoints.popleft()
                self._waited_s = 0.0
        return self.goal


def route_over(start: Pose, end: Pose, workspace: Workspace, limits: Limits) -> Route:
    """Wait for the fingers, lift, cross at that height, and come down on `end`."""
    waypoints = [Waypoint(start, _GRIPPER_S)]
    if start.distance_m(end) > 0.01:
        lifted_m = max(start.position[2] + limits.homing_lift_m, end.position[2])
        height_m = min(lifted_m, max(workspace.max_m[2], start.position[2]))
        for pose in (start, end):
            above = np.array([*pose.position[:2], height_m])
            waypoints.append(Waypoint(Pose(above, pose.quaternion)))
    return Route(start, [*waypoints, Waypoint(end, _SETTLE_S)], limits)


def jog_route(start: Pose, axis: int, limits: Limits) -> Route:
    """Two centimetres along one of the base frame's axes, a pause to look, and back."""
    out = start.moved(np.eye(3)[axis] * JOG_M)
    return Route(start, [Waypoint(out, 2 * _SETTLE_S), Waypoint(start, _SETTLE_S)], limits)
