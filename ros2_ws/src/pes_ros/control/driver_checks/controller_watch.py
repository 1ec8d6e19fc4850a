"""Whether the arm's controller is active, and what the gate does when it stops being so."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from pes_models.robot.geometry import Pose
from pes_ros.control.commands import Instant
from pes_ros.control.driver_checks.link_check import is_pendant_tcp
from pes_ros.control.gate import Gate
from pes_ros.rig.arm import Arm

ASK_EVERY_S = 0.1
# A command this recent may have reached the controller after it went inactive.
_IN_DOUBT_S = 2.0


@dataclass(frozen=True)
class ControllerReport:
    """What ros2_control and the robot last said.

    Attributes:
        listeners: The nodes that take the target, or Servo's output. A controller is such a node.
        states: Each loaded controller's state by its name, or None without a manager.
        problem: Why the manager that is there tells no states.
        missing: The message about a ROS package without which nothing can be told.
        program_running: Whether a UR's External Control program plays. None on other arms.
    """

    listeners: tuple[str, ...] = ()
    states: Mapping[str, str] | None = None
    problem: str | None = None
    missing: str | None = None
    program_running: bool | None = None

    def controllers(self, arm: Arm) -> list[str]:
        """The controllers of which one must be active."""
        if arm.controller_name:
            return [arm.controller_name]
        names = [name for name in self.listeners if name in (self.states or {})]
        # CRISP's gravity compensation and joint impedance listen too, but follow no pose.
        return [name for name in names if "cartesian" in name] or names

    def active(self, arm: Arm) -> list[str]:
        return [name for name in self.controllers(arm) if (self.states or {}).get(name) == "active"]

    def fault(self, arm: Arm) -> str | None:
        """Why a command would not move the arm now. An inactive controller still listens."""
        if self.missing:
            return self.missing.rstrip(".")
        if self.program_running is False:
            return "the robot's External Control program is not playing. Press Play on the pendant"
        names = self.controllers(arm)
        if self.problem or not names or arm.controller_manager is None:
            return self.problem
        if self.states is None:
            return (
                f"no {arm.controller_manager} tells whether {names[0]} is active. "
                "Start the arm's driver, or correct arm.controller_manager"
            )
        if self.active(arm):
            return None
        if names[0] not in self.states:
            return (
                f"the controller {names[0]} is not loaded. Spawn it, or correct arm.controller_name"
            )
        return (
            f"the controller {names[0]} is {self.states[names[0]]}. "
            "Activate it with `ros2 control switch_controllers`"
        )


class ControllerWatch:
    """Disarms the gate when the controller goes inactive, so that nothing moves when it resumes."""

    def __init__(self, arm: Arm, gate: Gate) -> None:
        self._arm = arm
        self._gate = gate
        # Servo and FZI keep no target, and a pendant's TCP may be changed while they are stopped.
        self._may_overwrite = arm.controller != "moveit_servo" and not is_pendant_tcp(arm)
        self._armed_at_s = -math.inf
        self._holds_old_target = False

    def update(self, report: ControllerReport, now: Instant) -> Pose | None:
        """The tool pose to send although the gate is disarmed, if any.

        CRISP keeps the last target that arrived while it was inactive, and goes there when it
        resumes, wherever the arm has been moved meanwhile. Silence would leave that target in
        place, so the measured pose overwrites it.
        """
        if self._gate.mode != "disarmed":
            self._armed_at_s = now.steady_s
        if (fault := report.fault(self._arm)) is None:
            self._holds_old_target = False
            return None
        if report.states is None and report.program_running is not False:
            # The controller may well be active, and must not be left with a target that leads.
            self._gate.stop(fault, now)
            return None
        self._gate.abandon(fault, now)
        self._holds_old_target |= now.steady_s - self._armed_at_s < _IN_DOUBT_S
        if self._holds_old_target and self._may_overwrite:
            return self._gate.inputs.fresh_pose(now)
        return None
