"""Where the tool may be commanded: within the workspace, and within an angle of home.

Here a quaternion's sign counts. It stays continuous as the tool turns, and is that of home's up to
half a turn from there. So it tells a turn of +200 degrees from one of -160, and a way between two
orientations never winds the wrist through the far side.
"""

import math

import numpy as np

from pes_models.robot.geometry import Pose, clip_norm
from pes_models.robot.route import signed_like, turn_between
from pes_ros.rig.schema import Rig

# Near a whole turn the axis is mostly noise, so no way back can be told from it.
_MOST_WOUND_RAD = 1.5 * math.pi
_OVERSHOOT_RAD = 0.05


class PoseBounds:
    """The bounds of a taught rig. From a pose outside them, the tool may only come nearer."""

    def __init__(self, rig: Rig) -> None:
        if rig.workspace is None or rig.home is None:
            raise ValueError("Only a taught rig has bounds.")
        self.workspace = rig.workspace
        self.home = rig.home.pose
        self.max_angle_rad = rig.limits.max_angle_from_home_rad

    def angle_rad(self, pose: Pose) -> float:
        """How far the wrist is wound from home, up to a whole turn."""
        cosine = pose.quaternion @ self.home.quaternion / math.hypot(*pose.quaternion)
        return 2 * math.acos(min(max(cosine, -1.0), 1.0))

    def measured(self, pose: Pose, previous: Pose | None) -> Pose:
        """A measured pose, with the sign that continues from the one before."""
        pose = signed_like(pose, previous or self.home)
        return pose if self.angle_rad(pose) <= _MOST_WOUND_RAD else signed_like(pose, self.home)

    def goal(self, goal: Pose, present: Pose) -> Pose:
        """The nearest allowed pose. One that is allowed is reached by way of home's side."""
        direct, limit_rad = signed_like(goal, self.home), self.max_angle_rad + _OVERSHOOT_RAD
        within = max(self.angle_rad(direct), self.angle_rad(present)) <= limit_rad
        return self._clamp(direct if within else signed_like(goal, present), present)

    def step(self, target: Pose, present: Pose) -> Pose:
        """The nearest allowed pose, for a target that is one short step from `present`."""
        return self._clamp(signed_like(target, present), present)

    def _clamp(self, pose: Pose, present: Pose) -> Pose:
        low = np.minimum(self.workspace.min_m, present.position)
        high = np.maximum(self.workspace.max_m, present.position)
        position = np.minimum(np.maximum(pose.position, low), high)
        limit_rad = max(self.max_angle_rad, self.angle_rad(present))
        if self.angle_rad(pose) <= limit_rad:
            return Pose(position, pose.quaternion)
        turned = self.home.moved(np.zeros(3), clip_norm(turn_between(self.home, pose), limit_rad))
        return Pose(position, turned.quaternion)
