"""From actions to absolute targets, for every source that steers by deltas."""

import numpy as np

from pes_models.robot.actions import gripper_closes
from pes_models.robot.geometry import Pose
from pes_ros.control.bounds import PoseBounds
from pes_ros.rig.schema import Rig


class Steering:
    """Integrates delta actions into an absolute target and a gripper command.

    `target` is signed as the gate's is, which tells how far the wrist is wound.
    """

    def __init__(self, rig: Rig, target: Pose, closed: bool) -> None:
        self.target = target
        self.closed = closed
        self._rig = rig
        self._actions = rig.actions.spec
        self._bounds = PoseBounds(rig) if rig.workspace and rig.home else None

    def apply(self, action: np.ndarray, measured: Pose) -> Pose:
        rig, period_s = self._rig, self._actions.period_s
        target = self._actions.target(action, measured, self.target)
        if self._bounds:
            target = self._bounds.step(target, self.target)
        if self._actions.reference == "target":
            # Deltas add up, so a target that outran the gate's limits would stay ahead for good.
            target = self.target.toward(
                target, rig.limits.max_speed_m_s * period_s, rig.limits.max_turn_rad_s * period_s
            )
        self.target = target
        self.closed = gripper_closes(float(action[6]), self.closed)
        return target
