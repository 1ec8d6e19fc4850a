"""Tells a dead-man that is held from one that a driver only goes on reporting."""

import math
from collections.abc import Sequence

from pes_ros.rig.teleop import Teleop

_LIFELESS_S = 1.0


class StuckDeadman:
    """Notices a dead-man that a driver only goes on reporting. It must be let go to count again.

    game_controller_node falls silent, and sends the old buttons when the pad is back. spacenav_node
    never stops sending them, so a SpaceMouse shows that it is there only by changing: a hand that
    rests on its cap does that.
    """

    reason = (
        "the dead-man may be stuck: the device showed no sign of life for a second. Let go and "
        "press it again, and on a SpaceMouse keep a hand on the cap"
    )

    def __init__(self, teleop: Teleop) -> None:
        self._repeats_when_lost = teleop.device == "spacemouse"
        self._suspect = self._repeats_when_lost
        self._held = False
        self._last: tuple[float, ...] = ()
        self._alive_s = -math.inf

    def suspects(
        self, held: bool, axes: Sequence[float], buttons: Sequence[int], now_s: float
    ) -> bool:
        """Whether the dead-man may be stuck. Call it for each of the device's messages."""
        lifeless = self._held and now_s - self._alive_s > _LIFELESS_S
        self._suspect, self._held = held and (self._suspect or lifeless), held
        if (values := (*axes, *buttons)) != self._last or not self._repeats_when_lost:
            self._last, self._alive_s = values, now_s
        return self._suspect
