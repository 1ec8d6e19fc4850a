"""What the gate knows of the robot and the operator, and whether it can still be trusted."""

import math

from pes_models.geometry import Pose
from pes_ros.control.commands import Instant
from pes_ros.rig.schema import Rig

_CLOCK_ADVICE = "Synchronise the clocks of all machines (chrony), and stamp with ROS time"


def clock_fault(what: str, age_s: float, rig: Rig) -> str | None:
    """A stamp too far from now for delay to explain it."""
    if -rig.timeouts.clock_step_s <= age_s <= rig.timeouts.clock_skew_s:
        return None
    direction = "behind" if age_s > 0 else "ahead of"
    return (
        f"clock skew: {what} is stamped {abs(age_s):.2f} s {direction} this clock. {_CLOCK_ADVICE}"
    )


class Vitals:
    """The newest robot state, wrench and dead-man signal, each with its time of receipt."""

    def __init__(self, rig: Rig) -> None:
        self.pose: Pose | None = None
        self.state_stamp_s = 0.0
        self._rig = rig
        self._state_at_s = self._wrench_at_s = self._deadman_at_s = -math.inf
        self._state_problem: str | None = None
        self._wrench = (0.0, 0.0)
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
        # A driver that repeats one stamp is not reporting.
        if self._state_problem is None and stamp_s != self.state_stamp_s:
            self._state_at_s = now.steady_s
        if self._state_problem is None:
            self.pose, self.state_stamp_s = frames.tool_from_report(reported), stamp_s

    def on_wrench(self, force_n: float, torque_nm: float, now: Instant) -> None:
        self._wrench, self._wrench_at_s = (force_n, torque_nm), now.steady_s

    def on_deadman(self, held: bool, now: Instant) -> None:
        self._deadman_held, self._deadman_at_s = held, now.steady_s

    def fresh_pose(self, now: Instant) -> Pose | None:
        return None if self.state_fault(now) else self.pose

    def state_fault(self, now: Instant) -> str | None:
        topic = self._rig.arm.pose_topic
        if self._state_problem:
            return self._state_problem
        if self.pose is None:
            return f"no robot state has arrived on {topic}"
        if not 0 <= now.steady_s - self._state_at_s <= self._rig.timeouts.state_s:
            return f"the robot state on {topic} went stale"
        return None

    def wrench_fault(self, now: Instant) -> str | None:
        topic, limits = self._rig.arm.wrench_topic, self._rig.limits
        if topic is None:
            return None
        if now.steady_s - self._wrench_at_s > self._rig.timeouts.state_s:
            return f"the wrench on {topic} is stale"
        force_n, torque_nm = self._wrench
        if not (force_n <= limits.max_force_n and torque_nm <= limits.max_torque_nm):
            return f"contact: {force_n:.0f} N and {torque_nm:.1f} Nm pass the rig's limits"
        return None

    def deadman_fault(self, now: Instant) -> str | None:
        if not self._rig.deadman:
            return None
        if now.steady_s - self._deadman_at_s > self._rig.timeouts.deadman_s:
            return f"the dead-man signal from {self._rig.teleop.topic} is stale"
        return None if self._deadman_held else "the dead-man is not held"
