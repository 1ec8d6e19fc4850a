"""Drives robosuite's arm and gripper through one control period.

`env.step` spends most of its time looking up names and refreshing observations at each of its 25
physics steps. This loop applies OSC_POSE's control law with the gains of the environment's own
controller, and a test holds the two to the same trajectory.
"""

import math
from typing import Any

import numpy as np
from scipy.linalg.lapack import dposv

from pes_models.robot.geometry import Pose
from pes_sim.robosuite_loader import mujoco

_POSTURE_KP = 10.0
_POSTURE_KD = 2 * math.sqrt(_POSTURE_KP)
_UNCOUPLED = np.kron(np.eye(2), np.ones((3, 3)))


class Arm:
    """The simulated arm and gripper. Poses are the grip site's, in the world frame."""

    def __init__(self, robot: Any, model: Any, data: Any, period_s: float) -> None:
        self._model, self._data = model, data
        self._controller = robot.part_controllers["right"]
        self.gripper = robot.gripper["right"]
        self.rest_joints = np.array(robot.init_qpos)
        self.posture = self.rest_joints.copy()
        """The joint positions that the controller prefers among those that reach a pose."""
        self.joints = [*robot.robot_model.arm_joints, *self.gripper.joints]
        self._site = robot.eef_site_id["right"]
        self._finger_motors = [model.actuator(name).id for name in self.gripper.actuators]
        pads = self.gripper.important_geoms
        self._pads = [model.geom(pads[f"{side}_fingerpad"][0]).id for side in ("left", "right")]
        self._substeps = math.ceil(round(period_s / model.opt.timestep, 6))
        model.opt.timestep = period_s / self._substeps
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR

    def pose(self) -> Pose:
        wxyz = np.empty(4)
        mujoco.mju_mat2Quat(wxyz, self._data.site_xmat[self._site])
        return Pose(self._data.site_xpos[self._site].copy(), wxyz[[1, 2, 3, 0]])

    def gripper_width_m(self) -> float:
        """The narrowest gap between the finger pads, which tilt on the Robotiq."""
        left, right = self._data.geom_xpos[self._pads]
        apart_m = math.dist(left, right)
        axes = self._data.geom_xmat[self._pads].reshape(2, 3, 3)
        reach_m = np.abs((right - left) / apart_m @ axes) * self._model.geom_size[self._pads]
        return max(apart_m - float(reach_m.sum()), 0.0)

    def drive(self, target: Pose, closed: bool) -> None:
        """Advance one control period. `mj_step1` must have run on the state, and has after."""
        model, data, site = self._model, self._data, self._site
        low, high = model.actuator_ctrlrange[self._finger_motors].T
        fingers = self.gripper.format_action(np.array([1.0 if closed else -1.0]))
        data.ctrl[self._finger_motors] = (high + low) / 2 + (high - low) / 2 * fingers

        # The arm's joints and motors come first in a robosuite model. These are all live views.
        count = len(self.posture)
        angles, speeds = data.qpos[:count], data.qvel[:count]
        bias, ctrl = data.qfrc_bias[:count], data.ctrl[:count]
        position, axes = data.site_xpos[site], data.site_xmat[site].reshape(3, 3)
        all_jacobian, all_mass = np.empty((6, model.nv)), np.empty((model.nv, model.nv))
        linear, angular = all_jacobian[:3], all_jacobian[3:]
        jacobian, mass = all_jacobian[:, :count], all_mass[:count, :count]
        goal_axes, kp, kd = target.rotation.as_matrix(), self._controller.kp, self._controller.kd
        error = np.empty(6)
        for _ in range(self._substeps):
            mujoco.mj_jacSite(model, data, linear, angular, site)
            mujoco.mj_fullM(model, all_mass, data.qM)
            (_, xy, xz), (yx, _, yz), (zx, zy, _) = goal_axes.dot(axes.T).tolist()
            error[:3] = target.position - position
            error[3:] = (zy - yz) / 2, (xz - zx) / 2, (yx - xy) / 2
            tool_acceleration = kp * error - kd * jacobian.dot(speeds)
            to_posture = _POSTURE_KP * (self.posture - angles) - _POSTURE_KD * speeds
            ctrl[:] = bias + _torques(mass, jacobian, tool_acceleration, to_posture)
            mujoco.mj_step2(model, data)
            mujoco.mj_step1(model, data)


def _torques(
    mass: np.ndarray, jacobian: np.ndarray, tool: np.ndarray, joints: np.ndarray
) -> np.ndarray:
    """Torques (N,) for a tool acceleration (6,), and joint ones (N,) that leave the tool alone.

    As in robosuite, moving and turning each ignore the inertia that couples them.
    """
    mobility = jacobian.dot(dposv(mass, jacobian.T)[1])
    wrench = dposv(mobility * _UNCOUPLED, tool)[1] - dposv(mobility, jacobian.dot(joints))[1]
    return wrench.dot(jacobian) + mass.dot(joints)
