"""A cell with an operator's device, teleop's rules, and optionally a recorder."""

from contextlib import suppress

from pes_ros.control.commands import Command
from pes_ros.control.gate import Refusal
from pes_ros.control.teleop.teleoperation import Teleoperation
from pes_ros.sessions.recording import Recording
from pes_ros.sessions.trials import Trials
from tests.support.cells.cell import TICK_S, Cell
from tests.support.stand_ins.operator import joy

HARDWARE_ACTIONS = {"position_scale_m": 0.0125, "rotation_scale_rad": 0.05}


class Wires:
    """Teleop's outlet."""

    def __init__(self, cell):
        self.cell = cell

    def tell_deadman(self, held):
        self.cell.rules.on_deadman(held, self.cell.now())

    def tell_button(self, button):
        self.cell.buttons.append(button)

    def ask_gate(self, service):
        with suppress(Refusal):
            if service == "stop":
                self.halt("the operator stopped it")
            else:
                getattr(self.cell.rules, service)(self.cell.now())

    def propose(self, pose, closed):
        cell = self.cell
        command = Command(pose, closed, cell.now().stamp_s, "base_link")
        if cell.offer("teleop", pose, closed) and isinstance(cell.session, Recording):
            cell.session.on_command(command)
        if isinstance(cell.session, Trials):
            cell.session.on_teleop(command)

    def release(self):
        self.cell.rules.release("teleop", self.cell.now())

    def halt(self, reason):
        self.cell.halt(reason)


class TeleopCell(Cell):
    """`joy` is sent at every tick, unless it is None."""

    def __init__(self, stand_in=None, **rig_changes):
        self.teleop, self.joy = None, ([], [])
        super().__init__(stand_in, **{"deadman": True, "actions": HARDWARE_ACTIONS} | rig_changes)
        self.dead.add("deadman")
        self.teleop = Teleoperation(self.rig, Wires(self))
        self.wait(0.05)

    def tick(self, *steps):
        if self.teleop:
            self.teleop.on_gate(self.gate)
            if self.joy:
                self.teleop.on_joy(*self.joy, self.time_s)
            if round(self.time_s / TICK_S) % 5 == 1:
                self.teleop.tick(self.arm.pose(), self.time_s)
        super().tick(*steps)

    def hold(self, seconds, *buttons, **sticks):
        self.joy = joy(self.rig.teleop, *buttons, **sticks)
        self.wait(seconds)

    def tap(self, *buttons):
        self.hold(0.05, *buttons)
        self.hold(0.05)

    @property
    def target_m(self):
        return self.outputs[-1].pose.position
