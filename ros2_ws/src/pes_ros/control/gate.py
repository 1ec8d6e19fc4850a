"""The gate's rules: who may move the arm, how far and how fast, and when it stops.

This is not a certified safety function.
"""

import math

from pes_models.geometry import Pose
from pes_ros.control.commands import Command, GateStatus, Instant, Mode
from pes_ros.control.follower import Follower
from pes_ros.control.route import JOG_M, Route, jog_route, route_over
from pes_ros.control.vitals import Vitals, clock_fault
from pes_ros.rig.schema import Rig
from pes_ros.rig.values import Workspace

_ARMING_MARGIN_M = 0.02
# Within this lead, a source that lets go leaves its target in place. Latching the measured pose
# instead would lower a sagging arm a little at every pause.
_SETTLED_LEAD_M = 0.01
# Distances and angles from the held pose at which the arm is not where it should be.
_MOVED_BY_ARMING = (0.015, 0.1)
_NOT_ARRIVED = (0.02, 0.15)
_MOVED_AWAY = (0.03, 0.2)
_SETTLE_S = 1.0
_SLOWEST_ARM_S = 0.4


class Refusal(Exception):
    """The gate will not do what was asked. The message says why."""


class Gate:
    """Disarmed, it is silent. Armed, it holds a pose or follows one source. A fault stops it."""

    def __init__(self, rig: Rig, dry_run: bool = False) -> None:
        """In a `dry_run` no output reaches the arm, so an arm that stays behind is no fault."""
        self.vitals = Vitals(rig)
        self.mode: Mode = "disarmed"
        self.source: str | None = None
        self.reason = "not armed yet"
        self.late_proposals = 0
        self._rig = rig
        self._dry_run = dry_run
        self._period_s = rig.actions.spec.period_s
        self._follower: Follower | None = None
        self._goal: Command | None = None
        self._route: Route | None = None
        self._routes_finished = 0
        self._closed: bool | None = None
        self._commands_gripper = False
        self._stopped_at_s = 0.0
        self._goal_at_s = 0.0
        self._probation_ends_s = -math.inf
        self._late_by_s: float | None = None
        self._last_tick = Instant(0.0, 0.0)
        # Sources that lost the arm. Their targets are out of date until they let go and start anew.
        self._dismissed: set[str] = set()

    def status(self, now: Instant) -> GateStatus:
        return GateStatus(
            mode=self.mode,
            source=self.source,
            reason=self.reason,
            deadman_ok=self.vitals.deadman_fault(now) is None,
            target=tuple(self._follower.pose.as_array().tolist()) if self._follower else None,
            closed=self._closed,
            state_stamp_s=self.vitals.state_stamp_s,
            routes_finished=self._routes_finished,
            # A simulated arm is armed anew for each scene, and in lockstep no second would pass.
            just_armed=now.steady_s < self._probation_ends_s and not self._rig.simulated,
        )

    @property
    def on_route(self) -> bool:
        return self._route is not None

    def require_taught(self) -> Workspace:
        if self._rig.workspace is None or self._rig.home is None:
            raise Refusal("the rig needs a workspace and a home pose. Run `pes teach RIG`")
        return self._rig.workspace

    def on_deadman(self, held: bool, now: Instant) -> None:
        """Letting go of the dead-man is how teleop pauses. For any other source it is a fault."""
        self.vitals.on_deadman(held, now)
        if self.source == "teleop" and self.vitals.deadman_fault(now):
            self.release("teleop", now)

    def arm(self, now: Instant) -> None:
        workspace = self.require_taught()
        if self.mode in ("holding", "driving"):
            return
        pose = self.vitals.fresh_pose(now)
        if pose is None or self.vitals.wrench_fault(now):
            raise Refusal(self.vitals.state_fault(now) or self.vitals.wrench_fault(now))
        if (outside_m := workspace.distance_m(pose.position)) > _ARMING_MARGIN_M:
            raise Refusal(
                f"the tool is {outside_m * 100:.0f} cm outside the workspace. Disarm the gate "
                "and guide it in by hand, or teach the workspace again"
            )
        self._last_tick = now
        if self.mode == "disarmed":
            self._probation_ends_s = now.steady_s + _SETTLE_S
        self._hold(pose, "holding", "armed")

    def disarm(self) -> None:
        """Fall silent, so that the arm can be guided by hand or by another program."""
        if self.mode == "driving":
            raise Refusal(f"{self.source} is driving. Stop first")
        self.mode, self.reason, self._follower, self._closed = "disarmed", "disarmed", None, None

    def abandon(self, reason: str, now: Instant) -> None:
        """Fall silent at once, whoever drives: the controller is not following."""
        if self.mode != "disarmed":
            self.stop(reason, now)
            self.disarm()
            self.reason = reason

    def stop(self, reason: str, now: Instant) -> None:
        """Latch the measured pose, or the last output if that is stale, until armed again."""
        if self._follower and self.mode != "stopped":
            self._dismiss_source()
            self._stopped_at_s, self._commands_gripper = now.steady_s, False
            self._hold(self.vitals.fresh_pose(now) or self._follower.pose, "stopped", reason)

    def home(self, now: Instant) -> None:
        """Open the gripper, lift, and go slowly to the home pose."""
        start = self._route_start(now)
        assert self._rig.home, "arming needs a home pose"
        self._drive("homing", now)
        self._route = route_over(
            start, self._rig.home.pose, self.require_taught(), self._rig.limits
        )
        self._closed, self._commands_gripper = False, True

    def jog(self, axis: int, now: Instant) -> None:
        start = self._route_start(now)
        if start.position[axis] + JOG_M > self.require_taught().max_m[axis]:
            raise Refusal("the jog would leave the workspace. Start nearer its middle")
        self._drive("jog", now)
        self._route = jog_route(start, axis, self._rig.limits)

    def propose(self, source: str, command: Command, now: Instant) -> bool:
        """Whether the command became the goal."""
        if source in self._dismissed or not self._claim(source, now):
            self._dismissed.add(source)
            return False
        age_s = now.stamp_s - command.stamp_s
        fault = self._fault_in(source, command) or clock_fault(source, age_s, self._rig)
        if fault:
            self.stop(fault, now)
            return False
        if age_s > self._rig.timeouts.action_age_s:
            self.late_proposals += 1
            self._late_by_s = age_s
            return False
        self._goal, self._goal_at_s, self._late_by_s = command, now.steady_s, None
        return True

    def release(self, source: str, now: Instant) -> None:
        """A source lets go. That is no fault, so the gate stays armed."""
        self._dismissed.discard(source)
        if self._follower and self.source == source:
            held, measured = self._follower.pose, self.vitals.fresh_pose(now)
            if measured and measured.distance_m(held) > _SETTLED_LEAD_M:
                held = measured
            self._hold(held, "holding", f"{source} let go")

    def tick(self, now: Instant) -> Command | None:
        """What to send to the arm now. None means nothing."""
        last, self._last_tick = self._last_tick, now
        on_probation = self.mode == "holding" and now.steady_s <= self._probation_ends_s
        if on_probation and self._arm_is_off(*_MOVED_BY_ARMING):
            # A stop would command the measured pose, and so move the arm by the offset again.
            self.disarm()
            self.reason = (
                "commanding the measured pose moved the arm: the driver reports one link and "
                "moves another. Check arm.measured_to_tool and arm.commanded_to_tool"
            )
        if self._follower is None:
            return None
        if self.mode == "stopped" and (last_word := self._let_go_of_a_moved_arm(now)):
            return last_word
        if self.mode != "stopped" and (fault := self._fault(self._follower.pose, last, now)):
            self.stop(fault, now)
        # After a stall, the time that was lost must not become one long step.
        dt_s = min(now.steady_s - last.steady_s, self._period_s)
        if dt_s > 0 and self._route:
            self._follower.advance(self._route.advance(dt_s), dt_s, dt_s)
            if self._route.done and self._arm_is_off(*_NOT_ARRIVED):
                self.stop(f"contact: {self.source} did not arrive. Is the arm blocked?", now)
            elif self._route.done:
                self._routes_finished += 1
                self._hold(self._follower.pose, "holding", f"{self.source} finished")
        elif dt_s > 0 and self._goal:
            arrive_in_s = self._goal_at_s + self._period_s - now.steady_s
            self._follower.advance(self._goal.pose, arrive_in_s, dt_s)
        if self._goal and self._goal.closed is not None:
            self._closed, self._commands_gripper = self._goal.closed, True
        closed = self._closed if self._commands_gripper else None
        return Command(self._follower.pose, closed, now.stamp_s, self._rig.arm.base_frame)

    def _claim(self, source: str, now: Instant) -> bool:
        free = self.mode == "holding" or (self.mode == "driving" and source == "teleop")
        if self.source != source and free and not self.vitals.deadman_fault(now):
            self._dismiss_source()
            self._drive(source, now)
        return self.source == source

    def _drive(self, source: str, now: Instant) -> None:
        self.mode, self.source, self.reason = "driving", source, f"{source} is driving"
        self._goal = self._route = self._late_by_s = None
        self._goal_at_s, self._probation_ends_s = now.steady_s, -math.inf

    def _arm_is_off(self, distance_m: float, angle_rad: float) -> bool:
        measured = self.vitals.pose
        if measured is None or self._follower is None or self._dry_run:
            return False
        held = self._follower.pose
        return measured.distance_m(held) > distance_m or measured.angle_rad(held) > angle_rad

    def _let_go_of_a_moved_arm(self, now: Instant) -> Command | None:
        """An arm that was moved clear after an emergency stop must not spring back on resuming."""
        measured, settled = (
            self.vitals.fresh_pose(now),
            now.steady_s > self._stopped_at_s + _SETTLE_S,
        )
        if not (measured and settled and self._arm_is_off(*_MOVED_AWAY)):
            return None
        cause = self.reason
        self.disarm()
        self.reason = f"disarmed, as the arm was moved away after this stop: {cause}"
        return Command(measured, None, now.stamp_s, self._rig.arm.base_frame)

    def _hold(self, pose: Pose, mode: Mode, reason: str) -> None:
        self.mode, self.source, self.reason = mode, None, reason
        self._goal = self._route = None
        self._follower = Follower(pose, self.require_taught(), self._rig.limits)

    def _dismiss_source(self) -> None:
        if self.source:
            self._dismissed.add(self.source)

    def _route_start(self, now: Instant) -> Pose:
        if self._follower is None or self.mode != "holding":
            raise Refusal(f"the gate is {self.mode} ({self.reason})")
        if fault := self.vitals.deadman_fault(now):
            raise Refusal(fault)
        return self._follower.pose

    def _fault_in(self, source: str, command: Command) -> str | None:
        if not command.pose.is_valid():
            return f"{source} proposed a non-finite value or a non-unit quaternion"
        if command.frame != self._rig.arm.base_frame:
            return (
                f"{source} proposed a pose in '{command.frame}', not '{self._rig.arm.base_frame}'"
            )
        return None

    def _fault(self, output: Pose, last: Instant, now: Instant) -> str | None:
        step_s = (now.stamp_s - last.stamp_s) - (now.steady_s - last.steady_s)
        if not abs(step_s) <= self._rig.timeouts.clock_step_s:
            return f"the clock stepped by {step_s:+.2f} s. Let chrony slew it, not step it"
        fault = self.vitals.state_fault(now) or self.vitals.wrench_fault(now)
        fault = fault or (None if self._dry_run else self._contact_fault(output))
        if self.mode != "driving":
            return fault
        return fault or self.vitals.deadman_fault(now) or self._source_fault(now)

    def _contact_fault(self, output: Pose) -> str | None:
        measured, limits = self.vitals.pose or output, self._rig.limits
        lead_m, lead_rad = output.distance_m(measured), output.angle_rad(measured)
        # A slow route needs little lead, and more would be set free at once if the arm came loose.
        route_lead_m = _NOT_ARRIVED[0] + limits.homing_speed_m_s * _SLOWEST_ARM_S
        max_lead_m = min(limits.max_lead_m, route_lead_m if self._route else math.inf)
        if lead_m > max_lead_m or lead_rad > limits.max_lead_rad:
            return (
                f"contact: the target leads the arm by {lead_m * 100:.1f} cm and "
                f"{lead_rad:.2f} rad. The arm is blocked, or its controller is not following"
            )
        return None

    def _source_fault(self, now: Instant) -> str | None:
        if self._route or now.steady_s - self._goal_at_s <= self._rig.timeouts.source_s:
            return None
        if self._late_by_s is None:
            return f"{self.source} went silent: its process, or the link to it, is down"
        return (
            f"{self.source}'s actions arrive {self._late_by_s:.2f} s after their observation: "
            "it is too slow, or its clock is off"
        )
