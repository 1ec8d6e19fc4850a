"""The gate's rules: who may move the arm, how far and how fast, and what a stop does.

Why it stops is in `stops/causes.py`. This is not a certified safety function.
"""

import math
import uuid
from functools import cached_property

from pes_models.robot.geometry import Pose
from pes_models.robot.route import Route
from pes_ros.control.bounds import PoseBounds
from pes_ros.control.commands import (
    Command,
    GateStatus,
    Instant,
    Mode,
)
from pes_ros.control.drive import Drive
from pes_ros.control.follower import Follower
from pes_ros.control.hold import CommandHistory, Hold
from pes_ros.control.route import JOG_M, jog_route, route_over
from pes_ros.control.stops.backlog import Backlog
from pes_ros.control.stops.causes import Stop, StopCauses
from pes_ros.control.stops.contact import MOVED_AWAY, NOT_ARRIVED, LeadLimit, apart
from pes_ros.control.stops.watchdog import InputWatchdog
from pes_ros.rig.schema import Rig
from pes_ros.rig.values import Workspace

_ARMING_MARGIN_M = 0.02
# Within this distance and angle, letting go and arming again leave the target in place. Latching
# the measured pose instead would lower a sagging arm a little each time.
_SETTLED_LEAD = (0.01, 0.04)
_MOVED_BY_ARMING = (0.015, 0.1)
_FRAME_CHECK_S = 1.0
_LAST_WORD_S = 0.1


class Refusal(Exception):
    """The gate will not do what was asked. The message says why."""


class Gate:
    """The state machine that decides what is sent to the arm and the gripper.

    Disarmed, it is silent. Armed, it holds a pose or follows one source. A fault stops it.

    A driver sets `frames_checked` once it has seen that it moves the link that is reported.
    Otherwise the gate finds that out in the first second after arming.
    """

    def __init__(self, rig: Rig, dry_run: bool = False, backlog: Backlog | None = None) -> None:
        """In a `dry_run` no output reaches the arm, so an arm that stays behind is no fault."""
        self.inputs = InputWatchdog(rig)
        self.mode: Mode = "disarmed"
        self.reason = "not armed yet"
        self.epoch = self._armed_epoch = uuid.uuid4().hex
        self.late_proposals = 0
        self.frames_checked = False
        self._stops = StopCauses(rig, self.inputs, dry_run, backlog)
        self._rig = rig
        self._dry_run = dry_run
        self._period_s = rig.actions.spec.period_s
        # What makes the output: a follower while driving, and otherwise a hold. None if disarmed.
        self._motion: Follower | Hold | None = None
        self._history = CommandHistory()
        self._drive: Drive | None = None
        self._routes_finished = 0
        self._closed: bool | None = None
        self._commands_gripper = False
        self._equipment_fault = True
        self._armed_stamp_s = self._teleop_stamp_s = -math.inf
        self._frame_check_ends_s = -math.inf
        self._state_lost_s: float | None = None
        self._last_tick = Instant(0.0, 0.0)
        # Sources that lost the arm. Their targets are out of date until they let go and start anew.
        self._dismissed: set[str] = set()

    def status(self, now: Instant) -> GateStatus:
        checking_frames = now.steady_s < self._frame_check_ends_s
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
            just_armed=checking_frames and not self._rig.stands_in_for_operator,
            epoch=self.epoch,
            overloaded=self._stops.wrench_limit.overloaded,
            equipment_fault=self._equipment_fault,
            dry_run=self._dry_run,
            simulated=self._rig.simulated,
            armed_epoch=self._armed_epoch,
        )

    @property
    def source(self) -> str | None:
        return self._drive.source if self._drive else None

    @property
    def on_route(self) -> bool:
        return bool(self._drive and self._drive.route)

    def require_taught(self) -> Workspace:
        if self._rig.workspace is None or self._rig.home is None:
            raise Refusal("the rig needs a workspace and a home pose. Run `pes teach RIG`")
        return self._rig.workspace

    def on_deadman(self, held: bool, now: Instant) -> None:
        """Take the dead-man's signal. Letting go pauses teleop, and stops any other source."""
        self.inputs.on_deadman(held, now)
        if self.source and (fault := self.inputs.deadman_fault(now)):
            self.release("teleop", now) if self.source == "teleop" else self.stop(fault, now)

    def on_gripper_order_dropped(self) -> None:
        """Note that the last order never reached the fingers."""
        self._closed = None

    def arm(self, now: Instant) -> None:
        """Begin to hold. After a stop, no force or place refuses it, so that there is a way out."""
        workspace = self.require_taught()
        if self.mode in ("holding", "driving"):
            return
        if stall := self._stops.stalled(now):
            raise Refusal(stall.reason)
        if fault := self._stops.backlog_fault(now):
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
            self._frame_check_ends_s = now.steady_s + _FRAME_CHECK_S * (not self.frames_checked)
        self._last_tick, self._state_lost_s, self._teleop_stamp_s = now, None, -math.inf
        if not self._rig.stands_in_for_operator:
            self._armed_stamp_s = now.stamp_s
        self._stops.wrench_limit.on_arming(self.inputs.wrench, pose)
        self._latch(self._without_lead(self._motion.pose) if self._motion else pose, now)
        overloaded = self._stops.wrench_limit.overloaded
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
        self._begin(
            "homing", now, route_over(start, bounds.home, bounds.workspace, self._rig.limits)
        )
        if open_gripper:
            self._closed, self._commands_gripper = False, True

    def jog(self, axis: int, now: Instant) -> None:
        start = self._route_start(now)
        if start.position[axis] + JOG_M > self.require_taught().max_m[axis]:
            raise Refusal("the jog would leave the workspace. Start nearer its middle")
        self._begin("jog", now, jog_route(start, axis, self._rig.limits))

    def propose(self, source: str, command: Command, now: Instant) -> bool:
        """Take a source's command. Gives whether it became the goal."""
        age_s = now.stamp_s - command.stamp_s
        in_time = age_s <= self._rig.timeouts.action_age_s
        void_s = max(self._armed_stamp_s, -math.inf if source == "teleop" else self._teleop_stamp_s)
        if self.mode == "holding" and in_time and command.stamp_s < void_s:
            return False  # It was on its way during a stop, a restart or a takeover.
        if source in self._dismissed or not (drive := self._claim(source, now)):
            self._dismissed.add(source)
            return False
        if stop := self._stops.on_proposal(source, command, now):
            self._stop_for(stop, now)
            return False
        if not in_time:
            self.late_proposals += 1
            drive.late_by_s = age_s
            return False
        drive.goal, drive.goal_at_s, drive.late_by_s = command, now.steady_s, None
        return True

    def release(self, source: str, now: Instant) -> None:
        """Let a source give the arm back. That is no fault, so the gate stays armed."""
        self._dismissed.discard(source)
        if self._motion and self.source == source:
            self._latch(self._without_lead(self._motion.pose), now)
            self._rest(f"{source} let go")
            if source == "teleop":
                self._teleop_stamp_s = now.stamp_s

    def tick(self, now: Instant) -> Command | None:
        """What to send to the arm now. None means nothing."""
        last, self._last_tick = self._last_tick, now
        checking_frames = self.mode != "stopped" and now.steady_s < self._frame_check_ends_s
        if (
            checking_frames
            and self._motion
            and self._stops.arm_is_off(self._motion.pose, _MOVED_BY_ARMING)
        ):
            self._fall_silent(
                "commanding the measured pose moved the arm: the driver reports one link and "
                "moves another. Unless it was pushed, check arm.measured_to_tool and "
                "arm.commanded_to_tool",
                equipment_fault=True,
            )
        self._stop_for(self._stops.stalled(now), now)
        if self._motion and self.mode != "stopped":
            self._stop_for(self._stops.on_tick(self._motion.pose, self._drive, last, now), now)
        # After a stall, the time that was lost must not become one long step.
        dt_s = min(now.steady_s - last.steady_s, self._period_s)
        if checking_frames:
            pass  # The target stands still, and a route that was asked for waits.
        elif self._drive and isinstance(self._motion, Follower):
            self._follow(self._drive, self._motion, dt_s, now)
        elif isinstance(self._motion, Hold):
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

    def _follow(self, drive: Drive, follower: Follower, dt_s: float, now: Instant) -> None:
        route, goal = drive.route, drive.goal
        if dt_s > 0 and (pose := route.advance(dt_s) if route else goal and goal.pose):
            if self._stops.wrench_limit.pushes_further(pose):
                self.stop("contact: that way pushes further. Arm the gate, and back away", now)
                return
            arrive_in_s = dt_s if route else drive.goal_at_s + self._period_s - now.steady_s
            follower.advance(pose, arrive_in_s, dt_s)
        if goal and goal.closed is not None:
            self._closed, self._commands_gripper = goal.closed, True
        if route and route.done and self._stops.arm_is_off(follower.pose, NOT_ARRIVED):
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

    def _claim(self, source: str, now: Instant) -> Drive | None:
        if source == "teleop":
            free = self.mode in ("holding", "driving")
        else:
            free = self.mode == "holding" and not self._stops.wrench_limit.overloaded
        if self.source != source and free and not self.inputs.deadman_fault(now):
            if self.source:
                self._dismissed.add(self.source)
            if source == "teleop":
                self.epoch = uuid.uuid4().hex
            self._begin(source, now)
        return self._drive if self.source == source else None

    def _begin(self, source: str, now: Instant, route: Route | None = None) -> None:
        assert self._motion, "only an armed gate is driven"
        if isinstance(self._motion, Hold):
            self._motion = Follower(self._motion.pose, self._bounds, self._rig.limits)
        self.mode, self.reason = "driving", f"{source} is driving"
        lead_limit = LeadLimit(self._rig.limits, on_route=route is not None)
        self._drive, self._commands_gripper = Drive(source, lead_limit, now.steady_s, route), False
        # Our sources wait for the frame check by themselves, and a simulator needs none.
        if route is None or self._rig.stands_in_for_operator:
            self._frame_check_ends_s = -math.inf

    def _stop_for(self, stop: Stop | None, now: Instant) -> None:
        if stop:
            self.stop(stop.reason, now, stop.equipment_fault)
        if stop and stop.gives_way and self.inputs.pose:
            self._latch(self.inputs.pose, now)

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
        """A gripper's order ends with its source's turn, even if it is still waiting to be sent."""
        self.mode, self.reason, self._drive, self._commands_gripper = mode, reason, None, False

    def _interrupt(self, mode: Mode, reason: str, equipment_fault: bool = False) -> None:
        """Nothing that was proposed or pressed before this can move the arm or the fingers."""
        if self.source:
            self._dismissed.add(self.source)
        self.epoch = self._armed_epoch = uuid.uuid4().hex
        self._equipment_fault = equipment_fault
        # An order to open may not have reached the gripper.
        self._closed = self._closed or None
        self._rest(reason, mode)

    def _fall_silent(self, reason: str, equipment_fault: bool) -> None:
        self._interrupt("disarmed", reason, equipment_fault)
        self._motion = self._closed = None

    def _route_start(self, now: Instant) -> Pose:
        if self._motion is None or self.mode != "holding":
            raise Refusal(f"the gate is {self.mode} ({self.reason})")
        if fault := self.inputs.deadman_fault(now) or self._stops.backlog_fault(now):
            raise Refusal(fault)
        return self._motion.pose
