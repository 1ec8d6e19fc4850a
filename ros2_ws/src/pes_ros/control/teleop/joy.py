"""Reads the arrays of `Joy` messages by a layout."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pes_ros.rig.teleop import Buttons, Teleop


def silence_of(teleop: Teleop, what: str) -> str:
    """The message for a device that has stopped sending."""
    # That driver stops repeating itself while a stick trembles inside its own dead zone.
    remedy = ". If the pad is connected, start game_controller_node with -p deadzone:=0.0"
    return f"{what}: no Joy comes on {teleop.topic}{remedy * (teleop.device == 'gamepad')}"


@dataclass(frozen=True, eq=False)
class JoyState:
    """What a teleop device's controls are doing.

    `sticks` (6,) are in [-1, 1]. `presses` name the buttons that have just gone down.
    """

    sticks: np.ndarray = field(default_factory=lambda: np.zeros(6))
    deadman: bool = False
    presses: frozenset[str] = frozenset()


class JoyReader:
    """Reads `Joy` messages by a layout. An axis or button that a message lacks is at rest."""

    def __init__(self, layout: Teleop) -> None:
        self._layout = layout
        # A button that is down in the first message may be stuck, or mapped wrongly.
        self._down = set(Buttons.model_fields) - {"stop"}

    def read(self, axes: Sequence[float], buttons: Sequence[int]) -> JoyState:
        held = {index for index, value in enumerate(buttons) if value}
        down = {name for name, index in self._layout.buttons if index in held}
        presses, self._down = frozenset(down - self._down), down
        if "stop" in down:
            return JoyState(presses=presses & {"stop"})
        if not np.isfinite(axes).all():
            return JoyState(presses=presses)
        sticks = [
            motion.scale
            * (self._axis(axes, motion.axis) + (motion.plus in held) - (motion.minus in held))
            for _, motion in self._layout.axes
        ]
        return JoyState(np.clip(sticks, -1.0, 1.0), "deadman" in down, presses)

    def _axis(self, axes: Sequence[float], index: int | None) -> float:
        """It rises from zero at the dead zone's edge, so that slow motion stays possible."""
        value = axes[index] if index is not None and index < len(axes) else 0.0
        dead_zone = self._layout.dead_zone
        return float(value - min(max(value, -dead_zone), dead_zone)) / (1 - dead_zone)
