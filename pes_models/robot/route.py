"""Slow moves through fixed waypoints, for homing and for the way to a replay's first pose.

Here a quaternion's sign counts: it says which way round the tool turns.
"""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pes_models.robot.geometry import Pose, clip_norm


@dataclass(frozen=True)
class Waypoint:
    """A pose on a route, and how long to stay there."""

    pose: Pose
    wait_s: float = 0.0


class Route:
    """A target that travels through waypoints in straight lines, at fixed speeds."""

    def __init__(
        self, start: Pose, waypoints: Iterable[Waypoint], speed_m_s: float, turn_rad_s: float
    ) -> None:
        self.target = start
        self._waypoints = deque(waypoints)
        self._speed_m_s, self._turn_rad_s = speed_m_s, turn_rad_s
        self._waited_s = 0.0

    @property
    def done(self) -> bool:
        return not self._waypoints

    def advance(self, dt_s: float) -> Pose:
        waypoint = self._waypoints[0]
        self.target = target = self.target.moved(
            clip_norm(waypoint.pose.position - self.target.position, self._speed_m_s * dt_s),
            clip_norm(turn_between(self.target, waypoint.pose), self._turn_rad_s * dt_s),
        )
        if target.distance_m(waypoint.pose) < 1e-6 and target.angle_rad(waypoint.pose) < 1e-5:
            self._waited_s += dt_s
            if self._waited_s >= waypoint.wait_s:
                self._waypoints.popleft()
                self._waited_s = 0.0
        return target


def lift_and_cross(start: Pose, end: Pose, height_m: float) -> list[Waypoint]:
    """The waypoints straight above `start` and `end`, at that height."""
    return [
        Waypoint(Pose(np.array([*pose.position[:2], height_m]), pose.quaternion))
        for pose in (start, end)
    ]


def turn_between(start: Pose, end: Pose) -> np.ndarray:
    """The rotation vector from `start` to `end`: the long way round, if their signs differ."""
    rotvec = start.offset_to(end)[1]
    if start.quaternion @ end.quaternion >= 0 or not (angle := math.hypot(*rotvec)):
        return rotvec
    return rotvec * (1 - 2 * math.pi / angle)


def signed_like(pose: Pose, other: Pose) -> Pose:
    """The same pose, as it is reached from `other` by the short way."""
    return (
        pose if pose.quaternion @ other.quaternion >= 0 else Pose(pose.position, -pose.quaternion)
    )
