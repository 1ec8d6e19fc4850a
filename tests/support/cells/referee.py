"""The gate's rules as invariants, judged from the operator's hands, the commands and the arm."""

import math
from collections import Counter

import numpy as np

from pes_models.robot.geometry import Pose
from tests.support.cells.cell import TICK_S
from tests.support.stand_ins.arm import HOME

# Each includes the time that messages take.
PRESS_S, FOLLOWS_S, LETS_GO_S, SILENT_S = 2.2, 0.2, 0.1, 0.3
MAX_ANGLE_RAD = 2.0
SETTLES_S = 1.5


class Broken(AssertionError):
    pass


class Referee:
    """`seen` counts the situations that were judged, so that a test can tell that they arose."""

    def __init__(self, cell):
        self.cell, self.seen = cell, Counter()
        self._presses = {}
        self._mode, self._source = "disarmed", None
        self._output = self._velocity = self._left_at = self._rests_at = None
        self._may_open = self._began_by_start = self._smooth = False
        self._ended = (None, -math.inf)
        self._idle_s = self._alone_s = self._deadman_s = self._stick_s = self._silent_s = -math.inf
        self._outside_m = self._wound_rad = 0.0
        self._quaternion = HOME.quaternion
        # The trial that is under way: none outlives a stop, homing or its own verdict.
        self._in_trial = self._taken_over = self._was_running = False
        self._is_reset = self._policy_closed = self._ordered_closed = False
        self._teleop_stamp_s = -math.inf

    def require(self, holds, rule):
        if not holds:
            cell = self.cell
            raise Broken(f"{rule}, at {cell.time_s:.2f} s: {cell.rules.reason}; {cell.said[-1:]}")

    def pressed(self, button):
        if self.cell.rules.mode in ("holding", "driving"):
            self._presses[button] = self.cell.time_s

    def policy_reset(self):
        self._is_reset, self._policy_closed = True, False

    def policy_acted(self, closes):
        self._policy_closed |= closes

    def restarted(self, what):
        self.seen[f"restarts of {what}"] += 1
        if what in ("session", "kill"):
            on_its_way = self.cell.time_s - self._presses.get("start", -math.inf) <= LETS_GO_S
            if not on_its_way:
                self._presses.pop("start", None)
        self.watch_gate()

    def touched(self):
        self._left_at, self._alone_s = None, self.cell.time_s

    def left_alone(self, rested_s):
        """After a push or an outage. A disarmed gate commands nothing, and cannot help."""
        self.touched()
        idle = self._source is None and self.cell.time_s - self._idle_s > min(rested_s, 0.9) - 0.2
        if idle and self._mode != "disarmed":
            self._left_at = self.cell.arm.true_pose
            self.seen["pushes and outages"] += 1

    def backed_away(self, distance_m):
        self.seen["ways out"] += 1
        self.require(distance_m > 0.02, "there is no way out")

    def watch_gate(self):
        """Call it after anything that may have changed the gate's mode."""
        cell, rules, now_s = self.cell, self.cell.rules, self.cell.time_s
        mode, source = rules.mode, rules.source
        if (mode, source) == (self._mode, self._source):
            return
        if mode in ("stopped", "disarmed") or source == "homing":
            self._in_trial = self._taken_over = False
        if source == "teleop":
            self._taken_over, self._is_reset = self._in_trial, False
        elif self._source == "teleop":
            self._teleop_stamp_s = cell.now().stamp_s
        if mode in ("stopped", "disarmed") or source == "teleop":
            self.seen[f"stops for {rules.reason.split()[0].strip(':')}"] += mode == "stopped"
            kept = ("gripper", "home") if source == "teleop" else ()
            self._presses = {button: self._presses[button] for button in self._fresh(*kept)}
            self._ended = (None, -math.inf)
        elif self._source and not source:
            self._ended = (self._source, now_s)
        if source:
            self._judge_the_start(source)
        elif self._source or mode == "disarmed" or self._mode == "disarmed":
            self._idle_s = now_s
        if self._source and not source and mode != "disarmed":
            self._judge_the_end()
        self._mode, self._source, self._velocity, self._rests_at = mode, source, None, None
        if source or mode == "disarmed":
            self._left_at = None

    def watch(self):
        """Call it after each step."""
        cell = self.cell
        self.watch_gate()
        self.seen["steps"] += 1
        self._watch_the_trial()
        if "deadman" in cell.held and "joy" not in cell.dead:
            self._deadman_s = cell.time_s
        if "joy" in cell.dead:
            self._silent_s = cell.time_s
        if cell.sticks:
            self._stick_s = cell.time_s
        if cell.arm.blocked:
            self.touched()
        if self._source:
            patience_s = SILENT_S if cell.time_s - self._silent_s < SILENT_S else LETS_GO_S
            let_go_s = cell.time_s - self._deadman_s
            self.require(let_go_s <= patience_s, "it drives without the dead-man")
        else:
            self._judge_the_rest()
        if cell.outputs and cell.outputs[-1] is not self._output:
            self._judge_the_command(cell.outputs[-1])

    def accepted(self, source, command):
        """Call it for each proposal that becomes the gate's goal."""
        stale = source != "teleop" and command.stamp_s < self._teleop_stamp_s
        self.require(not stale, "a command outlives a takeover")

    def _watch_the_trial(self):
        running = bool(self.cell.said) and self.cell.said[-1].phase == "running"
        if running and not self._was_running:
            self._in_trial = self._mode in ("holding", "driving")
            self._taken_over = self._in_trial and self._source == "teleop"
        elif self._was_running and not running and self._source != "policy":
            self._in_trial = self._taken_over = False
        self._was_running = running

    def _fresh(self, *buttons):
        now_s = self.cell.time_s
        return [one for one in buttons if now_s - self._presses.get(one, -math.inf) <= PRESS_S]

    def _follows(self, *sources):
        return self._ended[0] in sources and self.cell.time_s - self._ended[1] <= FOLLOWS_S

    def _judge_the_start(self, source):
        cell = self.cell
        self.seen[f"motions by {source}"] += 1
        if source == "teleop":
            asked = cell.sticks or cell.time_s - self._stick_s <= SILENT_S or self._fresh("gripper")
        elif source == "homing":
            self._may_open = self._fresh("start", "home") or (
                self._fresh("accept") and self._follows("policy")
            )
            self._began_by_start = self._fresh("start")
            asked = self._may_open or self._follows("policy", "replay")
        else:
            points = ("accept",) * (source == "replay")
            asked = self._fresh("start", *points) or (
                self._began_by_start and self._follows("homing")
            )
        self.require(asked, f"{source} moves the arm without a fresh press")
        if source in ("policy", "replay"):
            self._presses.pop("start", None)
        if source == "policy":
            self._watch_the_trial()
            self.require(self._in_trial, "a trial outlives a stop")
        if source == "policy" and self._taken_over:
            self.seen["hand-backs"] += 1
            self.seen["hand-backs with a grasp"] += cell.arm.holding
            self.require(self._is_reset, "the policy goes on from before the takeover")
        elif source == "policy" and cell.time_s - self._alone_s > SETTLES_S:
            self.require(self._near(HOME, 0.03, 0.25), "a trial begins away from home")
        pose = self._output.pose if self._output else HOME
        self._outside_m = cell.rig.workspace.distance_m(pose.position)
        self._wound_rad = self._wound(cell.rules.status(cell.now()).target[3:])

    def _judge_the_end(self):
        """What the gate now holds must lie on the arm, as it was last reported."""
        cell, rules = self.cell, self.cell.rules
        held, measured = Pose.from_array(rules.status(cell.now()).target), rules.inputs.pose
        distance_m, angle_rad = (0.02, 0.15) if "finished" in rules.reason else (0.01, 0.05)
        self.require(held.distance_m(measured) <= distance_m, "a move outlives letting go")
        self.require(held.angle_rad(measured) <= angle_rad, "a turn outlives letting go")

    def _judge_the_rest(self):
        cell = self.cell
        if self._left_at:
            self.require(self._near(self._left_at, 0.025, 0.12), "the arm springs back")
        if cell.time_s - max(self._idle_s, self._alone_s) < SETTLES_S or "state" in cell.dead:
            self._rests_at = None
        elif self._rests_at:
            self.require(self._near(self._rests_at, 0.012, 0.05), "the arm moves by itself")
        else:
            self._rests_at = cell.arm.true_pose

    def _judge_the_command(self, output):
        cell, last, self._output = self.cell, self._output, output
        if output.closed is False and cell.arm.holding and not (last and last.closed is False):
            self.seen[f"releases by {self._source}"] += 1
            by_hand = self._source == "teleop" and self._fresh("gripper")
            by_homing = self._source == "homing" and self._may_open
            # A policy that is handed a grasp must first have asked for closed fingers itself.
            handed = self._taken_over and self._ordered_closed and not self._policy_closed
            at_work = self._source == "replay" or (self._source == "policy" and not handed)
            self.require(by_hand or by_homing or at_work, "it drops what it holds")
        if output.closed is not None:
            self._ordered_closed = output.closed
        if not (self._source and last):
            return
        limits, pose = cell.rig.limits, output.pose
        wound_rad = self._wound(pose.quaternion)
        self.seen["steps at the bound of turning"] += wound_rad > MAX_ANGLE_RAD - 0.01
        bound_rad = max(self._wound_rad, 0.0 if self._source == "homing" else MAX_ANGLE_RAD)
        self.require(wound_rad <= bound_rad + 0.02, "the wrist winds up")
        outside_m = cell.rig.workspace.distance_m(pose.position)
        self.require(outside_m <= self._outside_m + 0.005, "it leaves the workspace")
        lead_m = pose.distance_m(cell.rules.inputs.pose)
        self.require(lead_m <= limits.max_lead_m + 0.003, "the lead has no bound")
        velocity = np.array(last.pose.offset_to(pose)) / TICK_S
        if self._velocity is not None:
            speeds, changes = (
                np.linalg.norm(v, axis=1) for v in (velocity, velocity - self._velocity)
            )
            top = np.array([limits.max_speed_m_s, limits.max_turn_rad_s])
            self.require((speeds <= top + 1e-6).all(), "it is too fast")
            most = np.array([limits.max_acceleration_m_s2, limits.max_turn_acceleration_rad_s2])
            abrupt = self._smooth and (changes > most * TICK_S + 1e-6).any()
            self.require(not abrupt, "it is too abrupt")
        # The first step of a motion is from a pose that may just have been latched.
        self._smooth, self._velocity = self._velocity is not None, velocity

    def _wound(self, quaternion):
        """The angle from home. Within a motion it counts on past half a turn."""
        reference = self._quaternion if self._velocity is not None else HOME.quaternion
        self._quaternion = np.multiply(quaternion, math.copysign(1, np.dot(quaternion, reference)))
        return 2 * math.acos(np.clip(self._quaternion @ HOME.quaternion, -1, 1))

    def _near(self, pose, distance_m, angle_rad):
        arm = self.cell.arm.true_pose
        return arm.distance_m(pose) <= distance_m and arm.angle_rad(pose) <= angle_rad
