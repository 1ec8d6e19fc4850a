"""Lets one viewer at a time steer a simulated arm."""

import time
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from perception_stitching.console.scenario.link import Link

_LASTS_S = 0.5
_OLDEST_S = 1.0
_KEEPS_TURN_S = 1.5


class Steering(BaseModel):
    """A viewer's sticks in the base frame, its held buttons, and the clock that it saw."""

    axes: Annotated[list[Annotated[float, Field(ge=-1, le=1)]], Field(min_length=6, max_length=6)]
    buttons: Annotated[list[Literal["deadman", "gripper"]], Field(max_length=2)]
    clock_s: float


class Pilot:
    """Whoever steers first keeps the turn, until a moment after they have let go."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._viewer, self._steered_s = "", 0.0

    @property
    def name(self) -> str | None:
        """The viewer whose turn it is."""
        return self._viewer if time.monotonic() < self._steered_s + _KEEPS_TURN_S else None

    def steer(self, viewer: str, steering: Steering) -> None:
        """Steering that was held up on its way counts as letting go."""
        if self.name not in (None, viewer):
            return
        if not (steering.buttons and 0 <= time.monotonic() - steering.clock_s < _OLDEST_S):
            self._send([0.0] * 6, [])
            return
        self._viewer, self._steered_s = viewer, time.monotonic()
        self._send(steering.axes, list(steering.buttons))

    def leave(self, viewer: str) -> None:
        if self.name == viewer:
            self._send([0.0] * 6, [])
            self._steered_s = 0.0

    def _send(self, axes: list[float], buttons: list[str]) -> None:
        until_s = time.monotonic() + _LASTS_S
        self._link.tell({"do": "steer", "axes": axes, "buttons": buttons, "until_s": until_s})
