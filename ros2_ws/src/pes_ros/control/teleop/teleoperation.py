"""Teleop's rules: when the operator takes the arm, where it goes, and when they let it go."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol, get_args

import numpy as np

from pes_models.robot.geometry import Pose
from pes_models.robot.route import signed_like
from pes_ros.control.commands import PRESS_LASTS_S, GateStatus
from pes_ros.control.steering import Steering
from pes_ros.control.teleop.deadman import StuckDeadman
from pes_ros.control.teleop.joy import JoyReader, JoyState, silence_of
from pes_ros.rig.schema import Rig
from pes_ros.rig.teleop import Teleop
from pes_ros.topics import Button

# With deltas on the measured pose, a soft arm covers its target's lead in about this time.
_RESPONSE_S = 0.2
_LETS_GO = {"accept", "reject", "home", "stop"}


class TeleopIO(Protocol):
    """What teleop can do. A node provides it."""

    def tell_deadman(self, held: bool) -> None: ...

    def tell_button(self, button: Button) -> None: ...

    def ask_gate(self, service: str) -> None: ...

    def propose(self, pose: Pose, closed: bool | None) -> None: ...

    def release(self) -> None: ...

    def halt(self, reason: str) -> None: ...


class Teleoperation:
    """Turns the operator's sticks and buttons into proposals and requests for the gate.

    The dead-man alone takes nothing, since replay, homing and the policy need it held too.

    A deflection or the gripper button takes the arm. It is kept until the dead-man is let go, or
    until accept, reject, home or stop is pressed, or start with the sticks at rest.
    """

    def __init__(self, rig: Rig, io: TeleopIO) -> None:
        self.gate = GateStatus()
        self._rig = rig
        self._io = io
        self._device = JoyReader(rig.teleop)
        self._stuck = StuckDeadman(rig.teleop)
        is_keyboard = rig.teleop.device == "keyboard"
        self._keyboard = self._device if is_keyboard else JoyReader(Teleop(device="keyboard"))
        # In simulation the keyboard stands in until the rig's own device is heard.
        self._keyboard_steers = is_keyboard or rig.simulated
        self._console = JoyReader(Teleop(device="keyboard"))
        self._console.read((), ())  # A browser has no button that could be stuck.
        self._console_holds = self._console_steers = False
        self._may_be_real = not rig.simulated
        self._reading = JoyState()
        self._heard_s = self._pressed_s = -math.inf
        self._steering: Steering | None = None
        self._closed: bool | None = None
        self._had_the_arm = False
        self._centred = False
        self._wants_gripper = False
        self._wants_home = False
        spec, teleop = rig.actions.spec, rig.teleop
        span_s = spec.period_s if spec.reference == "target" else _RESPONSE_S
        move = min(teleop.speed_m_s * span_s / spec.position_scale_m, 1.0)
        turn = min(teleop.turn_rad_s * span_s / spec.rotation_scale_rad, 1.0)
        self._action_per_stick = np.repeat([move, turn], 3)

    @property
    def driving(self) -> bool:
        return self._steering is not None

    def on_joy(
        self, axes: Sequence[float], buttons: Sequence[int], now_s: float, keyboard: bool = False
    ) -> None:
        """Take a `Joy` message. Beside another device, the keyboard only lends its buttons."""
        reader = self._keyboard if keyboard else self._device
        reading = reader.read(axes, buttons)
        if "stop" in reading.presses:
            # Ahead of the news of the dead-man, which would be given as the reason.
            self._io.ask_gate("stop")
        if reader is not self._keyboard:
            self._keyboard_steers = False
            if self._stuck.suspects(reading.deadman, axes, buttons, now_s):
                if self._reading.deadman and self.gate.source not in (None, "teleop"):
                    self._io.halt(self._stuck.reason)
                reading = replace(reading, deadman=False)
        if now_s > self._pressed_s + PRESS_LASTS_S:
            self._wants_gripper = self._wants_home = False
        if reading.presses & {"gripper", "home"}:
            self._pressed_s = now_s
        if (reader is self._device or self._keyboard_steers) and not self._console_steers:
            self._steer_by(reading, now_s)
        self._press(reading.presses)

    def on_console(self, axes: Sequence[float], buttons: Sequence[int], now_s: float) -> None:
        """Take a browser's steering, unless a gate with a real arm may be listening.

        It has the sticks from a press of its dead-man, if no device holds one, until it lets go.
        """
        reading, held_before = self._console.read(axes, buttons), self._console_holds
        self._console_holds = reading.deadman
        if self._may_be_real or not self.gate.simulated:
            return
        if reading.deadman and not held_before and not self._reading.deadman:
            self._console_steers = self._centred = True
        if self._console_steers:
            if "gripper" in reading.presses:
                self._pressed_s = now_s
            elif now_s > self._pressed_s + PRESS_LASTS_S:
                self._wants_gripper = False
            self._steer_by(reading, now_s)
            self._console_steers = reading.deadman

    def on_gate(self, gate: GateStatus) -> None:
        # A rehearsal may share its network with the real thing.
        self._may_be_real |= not gate.simulated
        if self._may_be_real and self._console_steers:
            self._steer_by(JoyState(), self._heard_s)
            self._console_steers = False
        interrupted = gate.epoch != self.gate.epoch and gate.source != "teleop"
        self.gate = gate
        lost = self._had_the_arm and gate.source != "teleop"
        self._had_the_arm = self.driving and gate.source == "teleop"
        if interrupted or not self._armed:
            self._wants_gripper = self._wants_home = False
        if not self._armed or (self.driving and (lost or not gate.deadman_ok)):
            self._stand_down()
        self._home_when_free()

    def tick(self, measured: Pose, now_s: float) -> bool:
        """Propose a pose if the operator drives, and give whether it did. Call it each period."""
        if now_s - self._heard_s > self._rig.timeouts.deadman_s:
            self.abandon(silence_of(self._rig.teleop, "the teleop device went silent"))
            return False
        self._steering = self._steering or self._take_over(measured)
        if self._steering is None:
            return False
        if self._wants_gripper:
            was_closed = self.gate.closed if self._closed is None else self._closed
            self._closed, self._wants_gripper = not was_closed, False
        action = np.append(self._reading.sticks * self._action_per_stick, 0.0)
        self._io.propose(self._steering.apply(action, measured), self._closed)
        return True

    def abandon(self, reason: str) -> None:
        """Forget the device's state. If the operator was driving, that is a fault."""
        if self.driving:
            self._io.halt(reason)
        self._stand_down()
        self._reading, self._wants_home, self._console_steers = JoyState(), False, False

    @property
    def _armed(self) -> bool:
        return self.gate.mode in ("holding", "driving")

    def _steer_by(self, reading: JoyState, now_s: float) -> None:
        self._reading, self._heard_s = reading, now_s
        self._io.tell_deadman(reading.deadman)
        self._centred = not reading.sticks.any() or (self._centred and self._armed)
        if not reading.deadman:
            self._wants_home = False
            self._let_go()
        elif "gripper" in reading.presses and self._armed:
            self._wants_gripper = not self._wants_gripper

    def _press(self, presses: frozenset[str]) -> None:
        if "arm" in presses:
            self._io.ask_gate("arm")
        # Start hands the arm back to a policy, but a recording may begin in mid-motion.
        if presses & _LETS_GO or ("start" in presses and not self._reading.sticks.any()):
            self._stand_down()
        for button in get_args(Button):
            if button in presses:
                self._io.tell_button(button)
        if "home" in presses:
            if self._reading.deadman and self._armed and self.gate.source in (None, "teleop"):
                self._wants_home = True
                self._home_when_free()
            else:
                self._io.ask_gate("home")  # The gate says why not.

    def _home_when_free(self) -> None:
        """The request must not overtake the release, or the news of the dead-man."""
        if self._wants_home and self.gate.ready:
            self._io.ask_gate("home")
        if self.gate.ready or self.gate.source not in (None, "teleop"):
            self._wants_home = False

    def _take_over(self, measured: Pose) -> Steering | None:
        gate, reading = self.gate, self._reading
        wanted = reading.deadman and self._centred and (self._wants_gripper or reading.sticks.any())
        # While the gate still names teleop, its status predates the last release.
        free = gate.ready or (gate.source not in (None, "teleop") and gate.deadman_ok)
        if gate.just_armed or not (wanted and free):
            return None
        self._io.release()
        self._wants_home = False
        # The reported target of a moving arm is out of date.
        held = Pose.from_array(gate.target) if gate.target else measured
        start = held if gate.source is None else signed_like(measured, held)
        return Steering(self._rig, start, closed=False)

    def _stand_down(self) -> None:
        """Let go, and ignore the sticks until they have been at rest."""
        self._centred = self._centred and not self._reading.sticks.any()
        self._let_go()

    def _let_go(self) -> None:
        if self.driving:
            self._io.release()
        # The gripper is left as it is until the button is pressed, so a takeover drops nothing.
        self._steering = self._closed = None
        self._had_the_arm = self._wants_gripper = False
