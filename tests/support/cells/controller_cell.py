"""A shipped rig's real gate on a model of its controller, on a simulated clock."""

from collections import deque

import numpy as np
import yaml

from pes_models.dataset.episode import Episode, Setup
from pes_models.replay.controller import Replay
from pes_ros.control.commands import Command, Instant
from pes_ros.control.driver_checks.controller_watch import (
    ASK_EVERY_S,
    ControllerReport,
    ControllerWatch,
)
from pes_ros.control.gate import Gate
from pes_ros.control.speed_check import STROKE_M, TURN_RAD, Stroke, advice, response
from pes_ros.rig.loading import rig_path
from pes_ros.rig.schema import Rig
from tests.support.graph.rigs import STAND_IN
from tests.support.stand_ins.arm import HOME, StandInArm
from tests.support.stand_ins.controllers import MODELS, shipped

TICK_S, PERIOD_S = 0.01, 0.05
# An observation waits for its images, so a source sees the state that many ticks late.
OBSERVATION_TICKS = 3
CONTROLLERS = {
    "ur_servo": "scaled_joint_trajectory_controller",
    "ur_fzi": "cartesian_motion_controller",
    "franka_crisp": "cartesian_impedance_controller",
}


class ControllerCell:
    """It starts armed, with the dead-man held. `changes` are merged into the rig's sections."""

    def __init__(self, name, settings=None, **changes):
        values = yaml.safe_load(rig_path(name).read_text())
        values |= {key: STAND_IN[key] for key in ("workspace", "home")}
        values |= {key: values.get(key, {}) | section for key, section in changes.items()}
        self.rig = rig = Rig.model_validate(values)
        self.name, self.frames = name, rig.arm.frames
        self.model = MODELS[name](self.frames.command_from_tool(HOME), settings or shipped(name))
        self.fingers = StandInArm(delay_s=0.03, gripper_s=0.6)
        self.gate = Gate(rig)
        self.watch = ControllerWatch(rig.arm, self.gate)
        self.deadman_held = True
        self.commanded, self.measured = [], []
        self.seen = deque(maxlen=OBSERVATION_TICKS + 1)
        self._ticks = 0
        self._ask()
        self.wait(0.1)
        self.gate.arm(self.now)
        self.wait(1.1)

    @property
    def now(self):
        return Instant(self._ticks * TICK_S, self._ticks * TICK_S + 1000)

    @property
    def tool(self):
        return self.frames.tool_from_command(self.model.link)

    def wait(self, seconds):
        for _ in range(round(seconds / TICK_S)):
            self._tick()

    def step(self, source, target, closed=None):
        """Answer the newest observation, and let a control period pass."""
        command = Command(target, closed, self.seen[0][0], self.rig.arm.base_frame)
        self.gate.propose(source, command, self.now)
        self.wait(PERIOD_S)

    def measure(self):
        """As `pes jog` does."""
        moving = self._stroke(HOME.moved((0, 0, STROKE_M)))
        self._stroke(HOME)
        return advice(self.rig, moving, self._stroke(HOME.moved((0, 0, 0), (0, 0, TURN_RAD))))

    def _stroke(self, end):
        stroke = Stroke(self.commanded[-1][1], end, self.rig.limits)
        self.commanded, self.measured = self.commanded[-1:], self.measured[-1:]
        while not stroke.done:
            self.step("jog", stroke.advance(self.measured[-1][1], PERIOD_S))
        assert self.gate.mode == "driving", self.gate.reason
        return response(stroke, self.commanded, self.measured)

    def record(self, commands):
        setup, rows, last = Setup("pick", (), self.rig.actions.spec), [], HOME
        for target, closed in commands:
            stamp_s, pose, width_m = self.seen[0]
            action = setup.actions.action(target, closed, pose, last)
            rows.append((stamp_s, pose.as_array(), width_m, target.as_array(), action))
            self.step("teleop", last := target, closed)
        assert self.gate.mode == "driving", self.gate.reason
        return Episode(setup, {}, *map(np.array, zip(*rows, strict=True)), success=True)

    def replay(self, source):
        """The errors of the frames."""
        replay = Replay(source, self.rig.replay, delay_s=self.rig.arm.command_delay_s)
        errors_m = []
        while not replay.done:
            command = replay.update(*self.seen[0])
            self.step("replay", command.target, command.closed)
            errors_m += [command.position_error_m] * (command.capture is not None)
        assert (replay.failure, self.gate.mode) == (None, "driving"), self.gate.reason
        return np.array(errors_m)

    def _ask(self):
        name, state = CONTROLLERS[self.name], "active" if self.model.active else "inactive"
        self.report = ControllerReport((name,), {name: state})

    def _tick(self):
        self._ticks += 1
        self.model.advance(TICK_S)
        self.fingers.advance(TICK_S)
        now, gate, tool = self.now, self.gate, self._reported_tool()
        if tool:
            report = self.frames.report_from_tool(tool)
            gate.inputs.on_state(report, self.frames.pose_frame, now.stamp_s, now)
            self.measured.append((now.stamp_s, tool))
            self.seen.append((now.stamp_s, tool, self.fingers.gripper_width_m()))
        gate.inputs.on_wrench(0.0, 0.0, now)
        gate.on_deadman(self.deadman_held, now)
        if self._ticks % round(ASK_EVERY_S / TICK_S) == 0:
            self._ask()
        if overwrite := self.watch.update(self.report, now):
            self.model.receive(self.frames.command_from_tool(overwrite))
        if output := gate.tick(now):
            self.commanded.append((now.stamp_s, output.pose))
            self.model.receive(self.frames.command_from_tool(output.pose))
            self.fingers.command(None, output.closed)

    def _reported_tool(self):
        if self.rig.arm.pose_topic != "/cartesian_motion_controller/current_pose":
            return self.tool
        link = self.model.current_pose
        return link and self.frames.tool_from_command(link)


def replay_errors_m(name, commands):
    source, cell = ControllerCell(name).record(commands), ControllerCell(name)
    # From the very same start, a model would only repeat itself.
    for _ in range(10):
        cell.step("replay", HOME.moved((0, 0.03, 0)))
    return cell.replay(source)
