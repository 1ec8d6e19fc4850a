"""A stand-in arm behind the real gate, on a simulated clock, so that timing can be asserted."""

from collections import deque
from types import SimpleNamespace

import numpy as np

from pes_ros.control.commands import Command, Instant
from pes_ros.control.gate import Gate, Refusal
from pes_ros.observation.assembler import Assembler
from pes_ros.observation.pacing import RealTimePacer
from tests.support.graph.rigs import make_rig
from tests.support.stand_ins.arm import StandInArm

TICK_S = 0.01


class Cell:
    """It is also a session's link. Names in `dead` stop publishing."""

    def __init__(self, stand_in=None, **rig_changes):
        self.rig = make_rig(**rig_changes)
        self.arm = stand_in or StandInArm(noise_m=0.0, noise_rad=0.0)
        self.rules = Gate(self.rig)
        self.time_s, self.clock_offset_s = 0.0, 1000.0
        self.dead = set()
        self.late_s = {}
        self.deadman_held = True
        self.outputs, self.said, self.guides = [], [], []
        self.buttons = deque()
        self.scene = self.session = self._steps = None
        self._assembler = Assembler(self.rig)
        self._pacer = RealTimePacer(self._assembler, self.rig.actions.spec.period_s)
        self.wait(0.2)

    def armed(self):
        self.rules.arm(self.now())
        return self

    def begin(self, session):
        self.session, self._steps = session, session.run()
        return session

    def end(self):
        self._steps.close()

    def tick(self, before_the_gate=lambda: None):
        self.time_s += TICK_S
        self.arm.advance(TICK_S)
        now = self.now()
        if "state" not in self.dead:
            pose, frame = self.arm.pose(), self.rig.arm.base_frame
            self.rules.inputs.on_state(pose, frame, now.stamp_s, now)
            self._assembler.add_pose(pose, frame, now.stamp_s, now)
            joints = {self.rig.gripper.joint: self.arm.gripper_width_m()}
            self._assembler.add_joints(joints, now.stamp_s, now)
        if "deadman" not in self.dead:
            self.rules.on_deadman(self.deadman_held, now)
        for camera in self.rig.cameras:
            if round(self.time_s / TICK_S) % 3 == 0 and camera.name not in self.dead:
                stamp_s = now.stamp_s - self.late_s.get(camera.name, 0.0)
                self._assembler.add_image(camera.name, self.image(camera), stamp_s, now)
        if self._steps and "source" not in self.dead:
            next(self._steps, None)
        before_the_gate()
        if output := self.rules.tick(self.now()):
            self.outputs.append(output)
            self.arm.command(output.pose, output.closed)

    def wait(self, seconds):
        for _ in range(round(seconds / TICK_S)):
            self.tick()

    def until(self, condition, timeout_s=60):
        """The time that it took."""
        start_s = self.time_s
        while not condition():
            assert self.time_s < start_s + timeout_s, (self.gate, self.said[-1:])
            self.tick()
        return self.time_s - start_s

    def until_phase(self, phase):
        self.until(lambda: self.said and self.said[-1].phase == phase)

    def press_start(self):
        """Press start at each question, until the session drives. Gives the number of presses."""
        for presses in range(1, 4):
            self.until_phase("waiting")
            self.buttons.append("start")
            self.until(lambda: self.gate.source)
            self.until(lambda: self.gate.source != "homing")
            self.wait(0.1 * (self.gate.source is None))
            if self.gate.source == self.session.source:
                return presses
        raise AssertionError(self.said[-1])

    def offer(self, source, pose, closed=None, age_s=0.0, frame="base_link"):
        now = self.now()
        return self.rules.propose(source, Command(pose, closed, now.stamp_s - age_s, frame), now)

    def drive(self, source, pose, seconds, closed=None):
        for _ in range(round(seconds / 0.05)):
            self.tick(lambda: self.offer(source, pose, closed))
            self.wait(0.04)

    @property
    def gate(self):
        return self.rules.status(self.now())

    def now(self):
        return Instant(self.time_s, self.time_s + self.clock_offset_s)

    def sample(self, not_before_s=0.0, ahead=None):
        stamp_s = self._pacer.next_stamp(self.time_s)
        return None if stamp_s is None else self._assembler.sample(stamp_s)

    def image(self, camera):
        return _grey(camera)

    def camera_snapshot(self):
        return None

    def catch_up(self):
        self._pacer.catch_up()

    def fault(self):
        return self._assembler.fault(self.now())

    def take_button(self):
        return self.buttons.popleft() if self.buttons else None

    def propose(self, pose, closed, stamp_s):
        self.offer(self.session.source, pose, closed, self.now().stamp_s - stamp_s)

    def release(self):
        self.rules.release(self.session.source, self.now())

    def halt(self, reason):
        self.rules.stop(reason, self.now())

    def request_home(self, **how):
        try:
            self.rules.home(self.now(), **how)
        except Refusal as refusal:
            print(refusal)

    def request_return(self):
        self.request_home(open_gripper=False)

    def request_scene(self, request):
        """A person sets the scene here, so nothing answers."""

    def show_guide(self, status, image, stamp_s):
        self.guides[:] = [(status, image)]

    def say(self, status, warning=False):
        if status not in self.said[-1:]:
            self.said.append(status)


def _grey(camera):
    data = np.full(camera.height * camera.width * 3, 100, np.uint8)
    size = {"height": camera.height, "width": camera.width, "step": 3 * camera.width}
    return SimpleNamespace(encoding="rgb8", data=data, **size)
