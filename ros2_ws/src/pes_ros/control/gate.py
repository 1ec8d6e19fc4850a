"""The gate's rules: who may move the arm, how far and how fast, and when it stops.

This is not a certified safety function.
"""

import math
import uuid
from functools import cached_property

from pes_models.robot.geometry import Pose
from pes_ros.control.bounds import PoseBounds
from pes_ros.control.commands import (
    PRESS_LASTS_S,
    Command,
    GateStatus,
    Instant,
    Mode,
    StallDetector,
)
from pes_ros.control.follower import Follower
from pes_ros.control.hold import CommandHistory, Hold
from pes_ros.control.route import JOG_M, Route, jog_route, route_over
from pes_ros.control.stops.backlog import Backlog
from pes_ros.control.stops.contact import MOVED_AWAY, NOT_ARRIVED, LeadLimit, WrenchLimit, apart
from pes_ros.control.stops.watchdog import InputWatchdog
from pes_ros.observation.stamps import clock_fault
from pes_ros.rig.schema import Rig
from pes_ros.rig.values import Workspace

_ARMING_MARGIN_M = 0.02
# Within this distance and angle, letting go and arming again leave the target in place. Latching
# the measured pose instead would lower a sagging arm a little each time.
_SETTLED_LEAD = (0.01, 0.04)
_MOVED_BY_ARMING = (0.015, 0.1)
_PROBATION_S = 1.0
_LAST_WORD_S = 0.1
_HELD_UP = "the gate's process was held up, so what it hears may be old. Arm it again"


class Refusal(Exception):
    """The gate will not do what was asked. The message says why."""


class Gate:
    """Disarmed, it is silent. Armed, it holds a pose or follows one source. A fault stops it.

    A driver sets `frames_checked` once it has seen that it moves the link that is reported.
    Otherwise the gate finds that out in the first second after arming.
    """

    def __init__(self, rig: Rig, dry_run: bool = False, backlog: Backlog | None = None) -> None:
        """In a `dry_run` no output reaches the arm, so an arm that stays behind is no fault."""
        self.inputs = InputWatchdog(rig)
        self.mode: Mode = "disarmed"
        self.source: str | None = None
        self.reason = "not armed yet"
        self.epoch = uuid.uuid4().hex
        self.late_proposals = 0
        self.frames_checked = False
        self._stalls = StallDetector(rig.stands_in_for_operator)
        self._backlog = backlog
        self._rig = rig
        self._dry_run = dry_run
        self._period_s = rig.actions.spec.period_s
        # What makes the output: a follower while driving, and otherwise a hold. None if disarmed.
        self._motion: Follower | Hold | None = None
        self._history = CommandHistory()
        self._lead_limit = LeadLimit(rig.limits, on_route=False)
        self._wrench_limit = WrenchLimit(rig.limits)
        self._goal: Command | None = None
        self._route: Route | None = None
        self._routes_finished = 0
        self._closed: bool | None = None
        self._commands_gripper = False
        self._equipment_fault = True
        self._goal_at_s = 0.0
        self._armed_stamp_s = -math.inf
        self._probation_ends_s = -math.inf
        self._state_lost_s: float | None = None
        self._late_by_s: float | None = None
        self._last_tick = Instant(0.0, 0.0)
        # Sources that lost the arm. Their targets are out of date until they let go and start anew.
        self._dismissed: set[str] = set()

    def status(self, now: Instant) -> GateStatus:
        on_probation = now.steady_s < self._probation_ends_s
        return GateStatus(
            mode=self.mode,
            source=self.source,
            reason=self.reason,
            deadman_ok=self.inputs.deadman_fault(now) is None,
            target=tuple(self._motion.pose.as_array().tolist()) if self._motion else None,
            closed=self._closed,
            state_stamp_s=self.inputs.state_stamp_s,
            routes_finished=self._routes_finished,
            # The simulator arms the gate anew for each scene, and in lockstep no second would pass.
            just_armed=on_probation and not self._rig.stands_in_for_operator,
            epoch=self.epoch,
            overloaded=self._wrench_limit.overloaded,
            equipment_fault=self._equipment_fault,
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
        self.inputs.on_deadman(held, now)
        if self.source and (fault := self.inputs.deadman_fault(now)):
            self.release("teleop", now) if self.source == "teleop" else self.stop(fault, now)

    def arm(self, now: Instant) -> None:
        """After a stop it arms under any force and at any place, so that there is a way out."""
        workspace = self.require_taught()
        if self.mode in ("holding", "driving"):
            return
        if self._stalls.lately(now):
            raise Refusal(_HELD_UP)
        if fault := self._backlog_fault(now, PRESS_LASTS_S):
            raise Refusal(fault)
        pose = self.inputs.fresh_pose(now)
        if pose is None or self.inputs.wrench_fault(now):
            raise Refusal(self.inputs.state_fault(now) or self.inputs.wrench_fault(now))
        if self.mode == "disarmed":
            if (outside_m := workspace.distance_m(pose.position)) > _ARMING_MARGIN_M:
                raise Refusal(
                    f"the tool is {outside_m * 100:.0f} cm outside the workspace. "
                    "Guide it in by hand, or teach the workspace again"
                )
            self._probation_ends_s = now.steady_s + _PROBATION_S * (not self.frames_checked)
        self._last_tick, self._state_lost_s = now, None
        if not self._rig.stands_in_for_operator:
            self._armed_stamp_s = now.stamp_s
        self._wrench_limit.on_arming(self.inputs.wrench, pose)
        self._latch(self._without_lead(self._motion.pose) if self._motion else pose, now)
        overloaded = self._wrench_limit.overloaded
        self._interrupt(
            "holding", "armed under too much force: back away" if overloaded else "armed"
        )

    def disarm(self) -> None:
        """Fall silent, so that the arm can be guided by hand or by another program."""
        if self.mode == "driving":
            raise Refusal(f"{self.source} is driving. Stop first")
        self._fall_silent("disarmed", self._equipment_fault or self.mode == "holding")

    def abandon(self, reason: str, now: Instant) -> None:
        """Fall silent at once, whoever drives: the controller is not following."""
        if self.mode != "disarmed":
            self._fall_silent(reason, self._equipment_fault)

    def stop(self, reason: str, now: Instant, equipment_fault: bool = False) -> None:
        """End all motion where the arm was last measured, until armed again."""
        if self._motion is None or self.mode == "stopped":
            return
        if self.mode == "driving":
            self._latch(self.inputs.pose or self._motion.pose, now)
        self._interrupt("stopped", reason, equipment_fault)

    def home(self, now: Instant, open_gripper: bool = True) -> None:
        """Open the gripper or leave it as it is, lift, and go slowly to the home pose."""
        start, bounds = self._route_start(now), self._bounds
        self._drive(
            "homing", now, route_over(start, bounds.home, bounds.workspace, self._rig.limits)
        )
        if open_gripper:
            self._closed, self._commands_gripper = False, True

    def jog(self, axis: int, now: Instant) -> None:
        start = self._route_start(now)
        if start.position[axis] + JOG_M > self.require_taught().max_m[axis]:
            raise Refusal("the jog would leave the workspace. Start nearer its middle")
        self._drive("jog", now, jog_route(start, axis, self._rig.limits))

    def propose(self, source: str, command: Command, now: Instant) -> bool:
        """Whether the command became the goal."""
        age_s = now.stamp_s - command.stamp_s
        in_time = age_s <= self._rig.timeouts.action_age_s
        if self.mode == "holding" and in_time and command.stamp_s < self._armed_stamp_s:
            return False  # It was on its way during a stop or a restart.
        if source in self._dismissed or not self._claim(source, now):
            self._dismissed.add(source)
            return False
        if fault := self._fault_in(source, command):
            self.stop(fault, now)
            return False
        if fault := clock_fault(source, age_s, self._rig):
            self.stop(fault, now, equipment_fault=True)
            return False
        if not in_time:
            self.late_proposals += 1
            self._late_by_s = age_s
            return False
        self._goal, self._goal_at_s, self._late_by_s = command, now.steady_s, None
        return True

    def release(self, source: str, now: Instant) -> None:
        """A source lets go. That is no fault, so the gate stays armed."""
        self._dismissed.discard(source)
        if self._motion and self.source == source:
            self._latch(self._without_lead(self._motion.pose), now)
            self._rest(f"{source} let go")

    def tick(self, now: Instant) -> Command | None:
        """What to send to the arm now. None means nothing."""
        last, self._last_tick = self._last_tick, now
        on_probation = self.mode == "holding" and now.steady_s < self._probation_ends_s
        if on_probation and self._arm_is_off(_MOVED_BY_ARMING):
            self._fall_silent(
                "commanding the measured pose moved the arm: the driver reports one link and "
                "moves another. Unless it was pushed, check arm.measured_to_tool and "
                "arm.commanded_to_tool",
                equipment_fault=True,
            )
        if self._stalls.lately(now):
            self.stop(_HELD_UP, now, equipment_fault=True)
        if self._motion and self.mode != "stopped":
            self._stop_for_faults(self._motion.pose, last, now)
        # After a stall, the time that was lost must not become one long step.
        dt_s = min(now.steady_s - last.steady_s, self._period_s)
        if isinstance(self._motion, Follower):
            self._follow(self._motion, dt_s, now)
        elif self._motion and not on_probation:
            self._hold(self._motion, now)
        lost_s = math.inf if self._state_lost_s is None else self._state_lost_s
        if self._motion is None or now.steady_s > lost_s + _LAST_WORD_S:
            return None
        self._history.add(self._motion.pose, now.steady_s)
        closed = self._closed if self._commands_gripper else None
        return Command(self._motion.pose, closed, now.stamp_s, self._rig.arm.base_frame)

    @cached_property
    def _bounds(self) -> PoseBounds:
        return PoseBounds(self._rig)

    def _follow(self, follower: Follower, dt_s: float, now: Instant) -> None:
        route, goal = self._route, self._goal
        if dt_s > 0 and (pose := route.advance(dt_s) if route else goal and goal.pose):
            if self._wrench_limit.pushes_further(pose):
                self.stop("contact: that way pushes further. Arm the gate, and back away", now)
                return
            arrive_in_s = dt_s if route else self._goal_at_s + self._period_s - now.steady_s
            follower.advance(pose, arrive_in_s, dt_s)
        if goal and goal.closed is not None:
            self._closed, self._commands_gripper = goal.closed, True
        if route and route.done and self._arm_is_off(NOT_ARRIVED):
            self.stop(f"contact: {self.source} did not arrive. Is the arm blocked?", now)
        elif route and route.done:
            self._routes_finished += 1
            self._latch(follower.pose, now)
            self._rest(f"{self.source} finished")

    def _hold(self, hold: Hold, now: Instant) -> None:
        """Without a state, it takes back any lead and falls silent: the arm may be moved unseen."""
        measured = self.inputs.fresh_pose(now)
        if (measured is None) != (self._state_lost_s is not None):
            self._state_lost_s = None if measured else now.steady_s
            self._latch(self._without_lead(hold.pose), now)
        elif measured and not self._dry_run:
            hold.update(measured, self.inputs.state_at_s, grasping=bool(self._closed))
            if hold.gave_way(*MOVED_AWAY):
                self.stop("the arm was moved by hand, or pushed. It stays where it is put", now)

    def _claim(self, source: str, now: Instant) -> bool:
        if source == "teleop":
            free = self.mode in ("holding", "driving")
        else:
            free = self.mode == "holding" and not self._wrench_limit.overloaded
        if self.source != source and free and not self.inputs.deadman_fault(now):
            if self.source:
                self._dismissed.add(self.source)
            if source == "teleop":
                self.epoch = uuid.uuid4().hex
            self._drive(source, now)
        return self.source == source

    def _drive(self, source: str, now: Instant, route: Route | None = None) -> None:
        assert self._motion, "only an armed gate is driven"
        if isinstance(self._motion, Hold):
            self._motion = Follower(self._motion.pose, self._bounds, self._rig.limits)
        self.mode, self.source, self.reason = "driving", source, f"{source} is driving"
        self._goal, self._route, self._late_by_s = None, route, None
        self._lead_limit = LeadLimit(self._rig.limits, on_route=route is not None)
        self._goal_at_s, self._probation_ends_s = now.steady_s, -math.inf

    def _latch(self, pose: Pose, now: Instant) -> None:
        self._motion = Hold(pose, self.require_taught(), self._history, now.steady_s)

    def _without_lead(self, target: Pose) -> Pose:
        measured = self.inputs.pose or target
        too_far, too_turned = apart(target, measured) > _SETTLED_LEAD
        return Pose(
            (measured if too_far else target).position,
            (measured if too_turned else target).quaternion,
        )

    def _rest(self, reason: str, mode: Mode = "holding") -> None:
        self.mode, self.source, self.reason = mode, None, reason
        self._goal = self._route = None

    def _interrupt(self, mode: Mode, reason: str, equipment_fault: bool = False) -> None:
        """Nothing that was proposed or pressed before this can move the arm or the fingers."""
        if self.source:
            self._dismissed.add(self.source)
        self.epoch, self._equipment_fault = uuid.uuid4().hex, equipment_fault
        # An order to open may not have reached the gripper.
        self._closed, self._commands_gripper = self._closed or None, False
        self._rest(reason, mode)

    def _fall_silent(self, reason: str, equipment_fault: bool) -> None:
        self._interrupt("disarmed", reason, equipment_fault)
        self._motion = self._closed = None

    def _arm_is_off(self, tolerance: tuple[float, float]) -> bool:
        if self.inputs.pose is None or self._motion is None or self._dry_run:
            return False
        return bool((apart(self._motion.pose, self.inputs.pose) > tolerance).any())

    def _route_start(self, now: Instant) -> Pose:
        if self._motion is None or self.mode != "holding":
            raise Refusal(f"the gate is {self.mode} ({self.reason})")
        if fault := self.inputs.deadman_fault(now) or self._backlog_fault(now, PRESS_LASTS_S):
            raise Refusal(fault)
        return self._motion.pose

    def _backlog_fault(self, now: Instant, allowed_s: float) -> str | None:
        if self._backlog is None or (wait_s := self._backlog.wait_s(now.steady_s)) <= allowed_s:
            return None
        return (
            f"the gate is {wait_s:.1f} s behind with its messages, so a stop would come late. "
            "Take load off its machine"
        )

    def _fault_in(self, source: str, command: Command) -> str | None:
        if not command.pose.is_valid():
            return f"{source} proposed a non-finite value or a non-unit quaternion"
        if command.frame != self._rig.arm.base_frame:
            return (
                f"{source} proposed a pose in '{command.frame}', not '{self._rig.arm.base_frame}'"
            )
        return None

    def _stop_for_faults(self, output: Pose, last: Instant, now: Instant) -> None:
        inputs, driving = self.inputs, self.mode == "driving"
        measured = inputs.pose or output
        fault = inputs.clock_step(last, now) or inputs.state_fault(now) or inputs.wrench_fault(now)
        if fault:
            self.stop(fault, now, equipment_fault=True)
        elif fault := self._wrench_limit.fault(inputs.wrench, output, measured):
            self.stop(fault, now)
            self._latch(measured, now)
        elif driving and not self._dry_run and (fault := self._lead_limit.fault(output, measured)):
            self.stop(fault, now)
        elif driving and (fault := inputs.deadman_fault(now)):
            self.stop(fault, now, equipment_fault=True)
        elif self._route and (fault := self._backlog_fault(now, self._rig.timeouts.deadman_s)):
            # A source's proposals wait too, and their age stops it. A route has none.
            self.stop(fault, now, equipment_fault=True)
        elif driving and (fault := self._source_fault(now)):
            self.stop(fault, now)

    def _source_fault(self, now: Instant) -> str | None:
        if self._route or now.steady_s - self._goal_at_s <= self._rig.timeouts.source_s:
            return None
        if self._late_by_s is None:
            return f"{self.source} went silent: its process, or the link to it, is down"
        return (
            f"{self.source}'s actions arrive {self._late_by_s:.2f} s after their observation: "
            "it is too slow, or its clock is off"
        )
