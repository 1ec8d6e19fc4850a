"""What happens to a `RandomCell`: an operator's hands, faults, swaps, restarts and pushes.

Each event is a generator that yields once a step, so that several are under way at once.
"""

import numpy as np

from pes_ros.topics import CameraVerdict
from tests.support.cells.cell import TICK_S
from tests.support.stand_ins.arm import HOME

TABLE_M = 0.25
AXES = ("x", "y", "z", "z", "yaw", "yaw")
TRIALS = ("trials", "corrections")
BUTTONS = ("start", "start", "accept", "reject", "home", "gripper", "arm", "stop")


def pause(seconds):
    for _ in range(round(seconds / TICK_S)):
        yield


class Events:
    def __init__(self, cell):
        self.cell, self.rng, self.referee = cell, cell.rng, cell.referee
        self.object_in_reach = True
        self._troubles = []
        self._calm = False
        self._whim = self.rng.choice((0.05, 0.15, 0.4))
        self._operator = self._operate()
        self._trouble_per_s = self.rng.choice((0.1, 0.3))

    def step(self):
        rng = self.rng
        next(self._operator)
        if not self._calm and rng.random() < self._trouble_per_s * TICK_S:
            kinds = (self._silence, self._swap, self._knock, self._restart, self._disarm)
            self._troubles.append(rng.choice((*kinds, self._push, self._push, self._outage))())
        self._troubles = [one for one in self._troubles if next(one, True) is None]

    def _operate(self):
        """Mostly what the prompts ask for, so that episodes come about, and otherwise anything."""
        rng = self.rng
        while True:
            self.object_in_reach = rng.random() < 0.8
            yield from self._do_anything() if rng.random() < self._whim else self._go_along()
            yield from pause(rng.uniform(0.05, 0.5))

    def _go_along(self):
        cell, roll = self.cell, self.rng.random()
        if cell.rules.mode in ("stopped", "disarmed"):
            yield from self._back_away() if roll < 0.25 else self._press("arm")
        elif "deadman" not in cell.held:
            cell.held.add("deadman")
        elif cell.kind == "recording" and roll < 0.6:
            yield from self._steer()
        elif cell.kind == "corrections" and cell.rules.source == "policy" and roll < 0.6:
            yield from self._correct()
        elif cell.said and cell.said[-1].taken_over and roll < 0.8:
            yield from self._press(self.rng.choice(("start", "start", "accept", "reject")))
        elif cell.rules.source == "teleop":
            cell.held.discard("deadman")
        elif cell.said and cell.said[-1].phase == "waiting":
            yield from self._press("start")
        elif cell.kind == "recording" or (cell.rules.source == "policy" and roll < 0.1):
            yield from self._press(self.rng.choice(("accept", "reject")))

    def _do_anything(self):
        roll = self.rng.random()
        if roll < 0.4:
            yield from self._steer()
        elif roll < 0.6:
            self.cell.held.discard("deadman")
            yield from self._press("start")
            yield from pause(self.rng.choice((0.5, 3)))
        else:
            yield from self._press(self.rng.choice(BUTTONS))

    def _press(self, button):
        self.cell.held.add(button)
        self.referee.pressed(button)
        yield from pause(0.06)
        self.cell.held.discard(button)

    def _steer(self):
        cell, rng = self.cell, self.rng
        cell.sticks = {rng.choice(AXES): rng.choice((-1, -1, 1, 0.4))}
        if rng.random() < 0.3:
            yield from self._press(rng.choice(("gripper", *BUTTONS)))
        yield from pause(rng.uniform(0.1, 0.8))
        if rng.random() < 0.8:
            cell.held.discard("deadman")
            yield from pause(0.06)
        cell.sticks = {}

    def _correct(self):
        """Take the arm and perhaps grasp. Then hand back, just before or after something else."""
        cell, rng = self.cell, self.rng
        if rng.random() < 0.15:
            yield from self._press("start")
        cell.sticks = {rng.choice(AXES): rng.choice((-0.4, 0.4))}
        yield from pause(rng.choice((0.06, 0.3, 0.6)))
        cell.sticks = {}
        if not cell.arm.holding and rng.random() < 0.6:
            yield from self._press("gripper")
            yield from pause(rng.choice((0.05, 0.5)))
        acts = ["start", rng.choice(("wait", "wait", "wait", "let go", "let go", "steer", "stop"))]
        for act in rng.sample(acts, rng.choice((1, 2, 2, 2))):
            if act == "let go":
                cell.held.discard("deadman")
                yield from pause(rng.choice((0.1, 0.5)))
                cell.held.add("deadman")
            elif act == "steer":
                yield from self._steer()
            elif act != "wait":
                yield from self._press(act)
            if act == "stop":
                yield from self._press("arm")
            yield from pause(rng.choice((0, 0.02, 0.3)))

    def _back_away(self):
        """Once the troubles are over, arming and one stick must get the arm out of any stop."""
        cell, self._calm = self.cell, True
        while self._troubles:
            yield
        cell.held.clear()
        yield from pause(1.0)
        if cell.rules.mode == "disarmed":
            self._put(HOME)
            yield from pause(0.6)
        yield from self._press("arm")
        yield from pause(1.1)
        cell.held.add("deadman")
        height_m = cell.arm.true_pose.position[2]
        way = 1 if height_m < 0.4 else -1
        cell.sticks = {"z": way}
        yield from pause(0.5)
        self.referee.backed_away(way * (cell.arm.true_pose.position[2] - height_m))
        cell.sticks, self._calm = {}, False

    def _put(self, pose):
        """Hand-guiding with the controller switched off, which then starts from where it is."""
        self.cell.arm.true_pose = pose
        self.cell.arm.command(pose, None)
        self.referee.touched()

    def _silence(self):
        name = self.rng.choice(("side", "joy", "source"))
        if name not in self.cell.dead:
            self.cell.dead.add(name)
            yield from pause(self.rng.choice((0.1, 0.5, 3)))
            self.cell.dead.remove(name)

    def _swap(self):
        if self.cell.kind in TRIALS:
            trials = self.cell.session
            trials.swapping = True
            yield from pause(self.rng.uniform(0.5, 5))
            trials.swapping = False

    def _knock(self):
        if self.cell.kind in TRIALS:
            trials = self.cell.session
            trials.verdict = CameraVerdict("/policy", "camera 'side' has moved")
            yield from pause(self.rng.uniform(0.3, 3))
            trials.verdict = CameraVerdict("/policy", None)

    def _restart(self):
        cell, what = self.cell, self.rng.choice(("gate", "teleop", "session", "kill"))
        if what in ("session", "kill"):
            cell.restart_session(killed=what == "kill")
        else:
            getattr(cell, f"restart_{what}")()
        self.referee.restarted(what)
        yield

    def _disarm(self):
        self.cell.to_gate("disarm", "disarm")
        yield

    def _push(self):
        """A hand leads the arm, rests for a moment, and lets go."""
        arm, rng = self.cell.arm, self.rng
        if arm.blocked:
            return
        arm.blocked = True
        velocity = np.array([rng.uniform(-0.2, 0.2) for _ in range(3)])
        spin = np.array([0, 0, rng.choice((0, rng.uniform(-1, 1)))])
        for _ in pause(rng.uniform(0.2, 0.7)):
            velocity[2] *= arm.true_pose.position[2] > TABLE_M
            arm.true_pose = arm.true_pose.moved(velocity * TICK_S, spin * TICK_S)
            yield
        yield from self._let_go(rng.uniform(0.4, 1.0))

    def _outage(self):
        """The controller stops, and with it the robot's state. It resumes with its last target."""
        if self.cell.arm.blocked:
            return
        self.cell.arm.blocked = True
        self.cell.dead.add("state")
        yield from self._let_go(self.rng.uniform(0.5, 1.5))
        self.cell.dead.remove("state")

    def _let_go(self, after_s):
        yield from pause(after_s)
        self.cell.arm.blocked = False
        self.referee.left_alone(after_s)
