"""The gate, teleop and one session together, with late messages and a random operator and world.

`python -m tests.support.cells.random_cell STEPS` checks the rules for that many steps of 10 ms.
"""

import heapq
import random
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from pes_ros.control.commands import Command, GateStatus
from pes_ros.control.gate import Gate, Refusal
from pes_ros.control.teleop.teleoperation import Teleoperation
from pes_ros.sessions.loading import LoadedPolicy
from pes_ros.sessions.recording import Recording
from pes_ros.sessions.replaying import Replaying, ReplayPlan
from pes_ros.sessions.trials import TrialPlan, Trials
from pes_ros.topics import CameraVerdict
from tests.support.cells.cell import TICK_S, Cell
from tests.support.cells.demonstrations import short_demonstrations
from tests.support.cells.random_events import TABLE_M, Events
from tests.support.cells.referee import Referee
from tests.support.cells.teleop_cell import HARDWARE_ACTIONS
from tests.support.stand_ins.arm import Cube, StandInArm
from tests.support.stand_ins.operator import joy

SESSIONS = ("trials", "replay", "corrections", "recording")
STEPS_PER_RUN = 5000
RIG = {
    "deadman": True,
    "actions": HARDWARE_ACTIONS,
    "arm": {"wrench_topic": "wrench"},
    "cameras": [{"name": "side", "topic": "side", "width": 8, "height": 8, "size": 8}],
    "limits": {"homing_speed_m_s": 0.15, "homing_turn_rad_s": 0.8},
}
TABLE_N_PER_M = 2000


class RandomPolicy:
    """Each trial keeps one way of moving and turning, and works the gripper now and then."""

    def __init__(self, rng, referee):
        self.rng, self.referee = rng, referee

    def reset(self):
        self.referee.policy_reset()
        move = [self.rng.uniform(-0.25, 0.25) for _ in range(3)]
        self.action = np.array([*move, 0, 0, self.rng.choice((0, 0.3, 1, -1)), -1], np.float32)

    def act(self, observation):
        if self.rng.random() < (0.01 if self.action[6] > 0 else 0.1):
            self.action[6] *= -1
        self.referee.policy_acted(closes=self.action[6] > 0)
        return self.action.copy()


class TeleopIO:
    """Teleop's."""

    def __init__(self, cell):
        self.cell = cell
        self.release, self.halt = partial(cell.release, "teleop"), cell.halt

    def tell_deadman(self, held):
        self.cell.to_gate("deadman", "on_deadman", held)

    def tell_button(self, button):
        self.cell.post("buttons", lambda: self.cell.buttons.append(button))

    def ask_gate(self, service):
        if service == "stop":
            self.halt("the operator stopped it")
        else:
            self.cell.to_gate(service, service)

    def propose(self, pose, closed):
        self.cell.propose(pose, closed, self.cell.now().stamp_s, "teleop")


class RandomCell(Cell):
    """Each topic keeps its order and takes up to 20 ms, so that one can overtake another."""

    gate = GateStatus()

    def __init__(self, seed, folder):
        self.rng = rng = random.Random(seed)
        self.kind, self.folder = SESSIONS[seed % len(SESSIONS)], folder
        self.held, self.sticks = set(), {}
        self.events = self.teleop = None
        self._mail, self._order, self._last_due = [], count(), defaultdict(int)
        self._ticks, self._told, self._outs, self._killed = 0, None, count(), []
        noise, sag_m = rng.choice((0, 0.0003)), rng.choice((0, 0.004))
        lags = {"delay_s": rng.choice((0.02, 0.1)), "lag_s": rng.choice((0.05, 0.1))}
        arm = StandInArm(noise_m=noise, noise_rad=noise, sag_m=sag_m, gripper_s=0.3, **lags)
        super().__init__(arm, **RIG)
        self.dead.add("deadman")
        self.referee = Referee(self)
        self.restart_teleop()
        self.restart_session()
        self.events = Events(self)

    def restart_gate(self):
        self.rules.stop("the gate is shutting down", self.now())
        self._send()
        self.rules, self._mail = Gate(self.rig), []

    def restart_teleop(self):
        self.teleop = Teleoperation(self.rig, TeleopIO(self))

    def restart_session(self, killed=False):
        if killed:
            self._killed.append(self._steps)
        elif self._steps:
            self.end()
        self.buttons.clear()
        out = self.folder / f"out{next(self._outs)}"
        if self.kind == "recording":
            self.begin(Recording(self, out))
        elif self.kind == "replay":
            source = short_demonstrations(self.folder / "source", self.rig)
            self.begin(Replaying(self, ReplayPlan(source, out, only=(0, 1) * 20)))
        else:
            policy = LoadedPolicy("/policy", RandomPolicy(self.rng, self.referee), ["side"])
            plan = TrialPlan(timeout_s=self.rng.choice((1, 3)), monitored=True)
            self.begin(Trials(self, policy, plan)).verdict = CameraVerdict("/policy", None)

    def tick(self):
        if self.events is None:
            return super().tick()
        self._ticks += 1
        self.events.step()
        if "joy" not in self.dead and self._ticks % 2:
            self.teleop.on_joy(*joy(self.rig.teleop, *self.held, **self.sticks), self.time_s)
        if self._ticks % 5 == 1:
            self.teleop.tick(self.arm.pose(), self.time_s)
        super().tick(self._deliver)
        self.referee.watch()
        del self.outputs[:-1], self.said[:-1]
        self._tell_status()
        return None

    def post(self, topic, deliver):
        due = max(self._ticks + self.rng.randint(0, 2), self._last_due[topic])
        self._last_due[topic] = due
        heapq.heappush(self._mail, (due, next(self._order), deliver))

    def to_gate(self, topic, method, *arguments, **options):
        self.post(topic, partial(self.call_gate, method, *arguments, **options))

    def call_gate(self, method, *arguments, **options):
        """As the gate's node does: when a motion ends, its last pose goes out at once."""
        source = self.rules.source
        with suppress(Refusal):
            timed = () if method == "disarm" else (self.now(),)
            if getattr(self.rules, method)(*arguments, *timed, **options):
                self.referee.accepted(*arguments)
        self.referee.watch_gate()
        if source and not self.rules.source:
            self._send()

    def propose(self, pose, closed, stamp_s, source=None):
        source, command = source or self.session.source, Command(pose, closed, stamp_s, "base_link")
        self.to_gate(source, "propose", source, command)

    def release(self, source=None):
        source = source or self.session.source
        self.to_gate(source, "release", source)

    def halt(self, reason):
        self.to_gate("halt", "stop", reason)

    def request_home(self, **how):
        self.to_gate("home", "home", **how)

    def _send(self):
        if output := self.rules.tick(self.now()):
            self.outputs.append(output)
            self.arm.command(output.pose, output.closed)

    def _deliver(self):
        arm = self.arm
        pressing_n = max(TABLE_M - arm.true_pose.position[2], 0) * TABLE_N_PER_M
        self.rules.inputs.on_wrench(pressing_n, 0.0, self.now())
        if arm.gripper_width_m() == arm.open_width_m:
            arm.cube = Cube(arm.true_pose.position) if self.events.object_in_reach else None
        elif arm.cube:
            arm.cube.position = arm.true_pose.position
        while self._mail and self._mail[0][0] <= self._ticks:
            heapq.heappop(self._mail)[2]()

    def _tell_status(self):
        rules = self.rules
        state = (rules.mode, rules.reason, rules.inputs.deadman_fault(self.now()))
        if state != self._told or self._ticks % 10 == 0:
            self._told, status = state, rules.status(self.now())
            self.post("session status", lambda: setattr(self, "gate", status))
            self.post("teleop status", lambda: self.teleop.on_gate(status))


def play(seed, steps=STEPS_PER_RUN):
    """Raises `referee.Broken` at the first broken rule. Otherwise counts what happened."""
    with tempfile.TemporaryDirectory() as folder:
        cell = RandomCell(seed, Path(folder))
        try:
            cell.wait(steps * TICK_S)
        finally:
            for steps in (cell._steps, *cell._killed):
                steps.close()
        return cell.referee.seen


if __name__ == "__main__":
    first = int(sys.argv[2]) if sys.argv[2:] else 0
    seen = Counter()
    for seed in range(first, first + int(sys.argv[1]) // STEPS_PER_RUN):
        print(f"seed {seed}", file=sys.stderr)
        seen += play(seed)
    print(*(f"{number:8} {what}" for what, number in sorted(seen.items())), sep="\n")
