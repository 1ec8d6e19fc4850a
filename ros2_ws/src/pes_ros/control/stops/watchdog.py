"""What the gate knows of the robot and the operator, and whether it can still be trusted."""

import math

import numpy as np

from pes_models.robot.geometry import Pose
from pes_ros.control.bounds import PoseBounds
from pes_ros.control.commands import Instant
from pes_ros.control.teleop.joy import silence_of
from pes_ros.observation.stamps import clock_fault
from pes_ros.rig.schema import Rig

# In a longer silence the wrist may have been turned either way round.
_WINDING_KEPT_S = 1.0


class InputWatchdog:
    """The newest robot state, wrench and dead-man signal, each with its time of receipt.

    `pose` is signed as in `bounds`. `wrench` is the size of the force and of the torque. The node
    sets `no_state_cause` if it knows why no poses come.
    """

    def __init__(self, rig: Rig) -> None:
        self.pose: Pose | None = None
        self.state_stamp_s = 0.0
        self.wrench = np.zeros(2)
        self.no_state_cause: str | None = None
        self._rig = rig
        self.state_at_s = self._wrench_at_s = self._deadman_at_s = -math.inf
        self._state_problem: str | None = None
        self._bounds = PoseBounds(rig) if rig.workspace and rig.home else None
        self._deadman_held = False

    def on_state(self, reported: Pose, frame: str, stamp_s: float, now: Instant) -> None:
        """Take a pose as the driver reports it."""
        frames = self._rig.arm.frames
        age_s = now.stamp_s - stamp_s
        problem = frames.problem(reported, frame) or clock_fault(
            "the robot state", age_s, self._rig
        )
        if problem is None and age_s > self._rig.timeouts.state_s:
            # Latching such a pose would pull a moving arm backwards.
            problem = f"the robot state arrives {age_s:.2f} s late, or its clock is off"
        self._state_problem = problem
        went_back_s = self.state_stamp_s - stamp_s
        if problem or 0 < went_back_s <= self._rig.timeouts.clock_step_s:
            return
        pose = frames.tool_from_report(reported)
        if self._bounds:
            unbroken = now.steady_s - self.state_at_s <= _WINDING_KEPT_S
            pose = self._bounds.measured(pose, self.pose if unbroken else None)
        # A driver that repeats one stamp is not reporting.
        if went_back_s:
            self.state_at_s = now.steady_s
        self.pose, self.state_stamp_s = pose, stamp_s

    def on_wrench(self, force_n: float, torque_nm: float, now: Instant) -> None:
        self.wrench, self._wrench_at_s = np.array([force_n, torque_nm]), now.steady_s

    def on_deadman(self, held: bool, now: Instant) -> None:
        self._deadman_held, self._deadman_at_s = held, now.steady_s

    def fresh_pose(self, now: Instant) -> Pose | None:
        return None if self.state_fault(now) else self.pose

    def state_fault(self, now: Instant) -> str | None:
        topic = self._rig.arm.pose_topic
        if self._state_problem:
            return self._state_problem
        if self.pose is None:
            return self.no_state_cause or f"no robot state has arrived on {topic}"
        if not 0 <= now.steady_s - self.state_at_s <= self._rig.timeouts.state_s:
            return self.no_state_cause or f"the robot state on {topic} went stale"
        return None

    def wrench_fault(self, now: Instant) -> str | None:
        if (topic := self._rig.arm.wrench_topic) is None:
            return None
        if now.steady_s - self._wrench_at_s > self._rig.timeouts.state_s:
            return f"the wrench on {topic} is stale"
        return None if np.isfinite(self.wrench).all() else f"the wrench on {topic} is not finite"

    def clock_step(self, last: Instant, now: Instant) -> str | None:
        step_s = (now.stamp_s - last.stamp_s) - (now.steady_s - last.steady_s)
        if abs(step_s) <= self._rig.timeouts.clock_step_s:
            return None
        who = "chrony" if self._rig.network.spans_machines else "whatever sets the time"
        return f"the clock stepped by {step_s:+.2f} s. Let {who} slew it, not step it"

    def deadman_fault(self, now: Instant) -> str | None:
        if not self._rig.deadman:
            return None
        if now.steady_s - self._deadman_at_s > self._rig.timeouts.deadman_s:
            return silence_of(self._rig.teleop, "the dead-man signal is stale")
        return None if self._deadman_held else "the dead-man is not held"
