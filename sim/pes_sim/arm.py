"""Drives robosuite's arm and gripper through one control period.

`env.step` spends most of its time looking up names and refreshing observations at each of its 25
physics steps. This loop applies the same control law, with robosuite's own gains and functions,
and a test holds the two to the same trajectory.
"""

import math
from typing import Any

import numpy as np

from pes_models.geometry import Pose
from pes_sim.backend import mujoco, robosuite

_law = robosuite.utils.control_utils


class Arm:
    """Poses are the grip site's, in the world frame."""

    def __init__(self, environment: Any, period_s: float) -> None:
        model, self._data = environment.sim.model._model, environment.sim.data._data
        robot = environment.robots[0]
        self._model = model
        self._controller = robot.part_controllers["right"]
        self.gripper = robot.gripper["right"]
        self.rest_joints = np.array(robot.init_qpos)
        self.posture = self.rest_joints.copy()
        """The joint positions that the controller prefers among those that reach a pose."""
        self.arm_joints = list(robot.robot_model.arm_joints)
        self.joints = [*self.arm_joints, *self.gripper.joints]
        self._site = robot.eef_site_id["right"]
        self._motors = [model.actuator(name).id for name in robot.robot_model.arm_actuators]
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
        """The gap between the finger pads."""
        centres = self._data.geom_xpos[self._pads]
        thickness = self._model.geom_size[self._pads, 1].sum()
        return max(math.dist(*centres) - float(thickness), 0.0)

    def drive(self, target: Pose, closed: bool) -> None:
        """Needs `mj_step1` to have run on the present state, and leaves it so."""
        model, data, site = self._model, self._data, self._site
        low, high = model.actuator_ctrlrange[self._finger_motors].T
        fingers = self.gripper.format_action(np.array([1.0 if closed else -1.0]))
        data.ctrl[self._finger_motors] = (high + low) / 2 + (high - low) / 2 * fingers

        # The arm's joints and motors come first in a robosuite model. These are all live views.
        count = len(self.arm_joints)
        angles, speeds = data.qpos[:count], data.qvel[:count]
        bias, ctrl = data.qfrc_bias[:count], data.ctrl[:count]
        position, orientation = data.site_xpos[site], data.site_xmat[site].reshape(3, 3)
        all_jacobian, all_mass = np.empty((6, model.nv)), np.empty((model.nv, model.nv))
        goal_orientation = target.rotation.as_matrix()
        kp, kd = self._controller.kp, self._controller.kd
        error = np.empty(6)
        for _ in range(self._substeps):
            mujoco.mj_jacSite(model, data, all_jacobian[:3], all_jacobian[3:], site)
            mujoco.mj_fullM(model, all_mass, data.qM)
            jacobian, mass = all_jacobian[:, :count].copy(), all_mass[:count, :count].copy()
            error[:3] = target.position - position
            error[3:] = _law.orientation_error(goal_orientation, orientation)
            wanted = kp * error - kd * jacobian.dot(speeds)
            linear, angular = jacobian[:3], jacobian[3:]
            _, inertia, spin_inertia, null = _law.opspace_matrices(mass, jacobian, linear, angular)
            ctrl[:] = (
                inertia.dot(wanted[:3]).dot(linear)
                + spin_inertia.dot(wanted[3:]).dot(angular)
                + bias
                + _law.nullspace_torques(mass, null, self.posture, angles, speeds)
            )
            mujoco.mj_step2(model, data)
            mujoco.mj_step1(model, data)
