"""A scripted person at a gamepad, who lifts the cube: late, at their own pace, and with pauses."""

import math
from collections import deque

import numpy as np

PAUSES_PER_S = 0.3
HOLD_S = 0.2


def joy(teleop, *buttons, **sticks):
    """The axes and buttons of a Joy message that means this in the rig's layout."""
    axes, pressed = [0.0] * 6, [0] * 15
    for name, value in sticks.items():
        beyond = np.sign(value) * teleop.dead_zone + value * (1 - teleop.dead_zone)
        axes[getattr(teleop.axes, name).axis] = float(np.clip(beyond, -1, 1))
    for name in buttons:
        pressed[getattr(teleop.buttons, name)] = 1
    return axes, pressed


def heading(pose):
    x, y, _ = pose.rotation.as_matrix()[:, 0]
    return math.atan2(y, x)


class Operator:
    """One demonstration. Call `act` once per control period."""

    def __init__(self, rig, cube, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.teleop, self.cube = rig.teleop, cube
        self.period_s = rig.actions.spec.period_s
        self.pace = rng.uniform(0.6, 1.0)
        reaction_steps = round(rng.uniform(0.15, 0.25) / self.period_s)
        self.sights = deque(maxlen=reaction_steps + 1)
        # People learn how late an arm is, and allow for the motion that is still to come.
        self.pending = deque([np.zeros(4)], maxlen=reaction_steps + round(0.2 / self.period_s))
        self.misjudged = rng.normal(size=3)
        self.pause_s = self.held_s = 0.0
        self.closed = self.lifting = False

    @property
    def satisfied(self):
        return self.held_s >= HOLD_S

    def act(self, pose, width_m, success):
        self.sights.append((pose, width_m))
        self.held_s += self.period_s * success
        seen, seen_width_m = self.sights[0]
        offset = self.cube.position - seen.position
        press = not self.closed and math.hypot(*offset[:2]) < 0.015 and offset[2] > -0.02
        self.closed |= press
        self.lifting |= self.closed and seen_width_m < 0.05
        velocity = np.array([0, 0, self.pace * self.teleop.speed_m_s, 0])
        if not self.lifting:
            velocity = self.reach(seen)
        if self.pausing():
            velocity = np.zeros(4)
        self.pending.append(velocity * self.period_s)
        x, y, z = velocity[:3] / self.teleop.speed_m_s
        buttons = ("deadman", "gripper") if press else ("deadman",)
        return joy(self.teleop, *buttons, x=x, y=y, z=z, yaw=velocity[3] / self.teleop.turn_rad_s)

    def reach(self, seen):
        """Down a funnel to the cube, whose place is judged better from nearer."""
        to_come = np.sum(self.pending, axis=0)
        offset = self.cube.position - seen.position - to_come[:3]
        self.misjudged = 0.9 * self.misjudged + math.sqrt(1 - 0.9**2) * self.rng.normal(size=3)
        offset = offset + self.misjudged * (0.002 + 0.1 * np.linalg.norm(offset)) * (1, 1, 0.3)
        offset[2] += np.clip(1.5 * (math.hypot(*offset[:2]) - 0.01), 0.0, 0.08)
        turn = math.remainder(heading(self.cube) - heading(seen) - to_come[3], math.pi / 2)
        velocity = 5.0 * offset * (1.3, 1.3, 1.0)
        velocity *= min(1.0, self.teleop.speed_m_s / np.linalg.norm(velocity))
        turn_rad_s = np.clip(2.0 * turn, -self.teleop.turn_rad_s, self.teleop.turn_rad_s)
        return self.pace * np.append(velocity, turn_rad_s)

    def pausing(self):
        self.pause_s -= self.period_s
        # In lockstep no time passes before the first deflection, so none can be spent pausing.
        may_pause = len(self.sights) > 1 and self.pause_s <= 0
        if may_pause and self.rng.random() < PAUSES_PER_S * self.period_s:
            self.pause_s = self.rng.uniform(0.3, 1.0)
        return self.pause_s > 0
