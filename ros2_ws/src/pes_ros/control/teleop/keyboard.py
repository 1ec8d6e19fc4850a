"""Turns a terminal's keystrokes into the axes and buttons of a `Joy` message.

A terminal never says that a key went up. It sends a held key once, again after a delay, and from
then on at a steady rate. So a key counts as held only for as long as it keeps arriving.
"""

import math

from pes_ros.rig.teleop import Axes, Buttons

KEYBOARD_FRAME = "keyboard"
HELD_S = 0.15
"""Longer than the time between two repeats."""
REPEAT_DELAY_S = 0.7
"""Longer than the time before the first repeat."""

MOTION_KEYS = {"x": "ws", "y": "ad", "z": "rf", "roll": "lj", "pitch": "ik", "yaw": "qe"}
BUTTON_KEYS = {"g": "gripper", "b": "start", "y": "accept", "n": "reject", "m": "arm"}
HELD_KEYS = {" ": "deadman", "h": "home"}


class Keyboard:
    """A terminal's keyboard as a teleop device.

    Only the last key counts, as only that one repeats. A key without a job stops the arm.
    """

    def __init__(self) -> None:
        self._key = ""
        self._typed_s = -math.inf
        self._repeating = False

    def type(self, key: str, now_s: float) -> None:
        self._repeating = key == self._key and now_s - self._typed_s <= HELD_S
        self._key, self._typed_s = key, now_s

    def joy(self, now_s: float) -> tuple[list[float], list[int]]:
        """Axes and buttons in the keyboard's layout."""
        key, age_s = self._key, now_s - self._typed_s
        axes = dict.fromkeys(Axes.model_fields, 0.0)
        motion = next((name for name, keys in MOTION_KEYS.items() if key in set(keys)), None)
        down: set[str]
        if age_s > REPEAT_DELAY_S:
            down = set()
        elif motion:
            # Teleop keeps the arm, standing still, until the repeats can begin.
            down = {"deadman"}
            if age_s <= HELD_S:
                axes[motion] = 1.0 if key == MOTION_KEYS[motion][0] else -1.0
        elif key in HELD_KEYS:
            # These let something else move the arm, so the silence before the first repeat
            # cannot count as held.
            down = {"deadman", HELD_KEYS[key]} if self._repeating and age_s <= HELD_S else set()
        elif key in BUTTON_KEYS:
            down = {"gripper", "deadman"} if BUTTON_KEYS[key] == "gripper" else {BUTTON_KEYS[key]}
        else:
            down = {"stop"}
        return list(axes.values()), [int(name in down) for name in Buttons.model_fields]
