"""The plain values that go into and come out of the gate."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pes_models.robot.geometry import Pose

Mode = Literal["disarmed", "holding", "driving", "stopped"]
SHUTTING_DOWN = "the gate is shutting down"
PRESS_LASTS_S = 2.0
"""A press that cannot be acted on within this time is forgotten."""
_CATCHING_UP_S = 0.2


class Instant(NamedTuple):
    """Now, on two clocks: a steady one for watchdogs, and the one that stamps messages."""

    steady_s: float
    stamp_s: float


class StallDetector:
    """Notices that this process was held up.

    Presses from that time arrive just after, looking new.
    """

    def __init__(self, unattended: bool) -> None:
        """Where nobody presses anything, it never counts as held up."""
        self._stall_s = math.inf if unattended else PRESS_LASTS_S
        self._awake_s = math.inf
        self._caught_up_s = -math.inf

    def lately(self, now: Instant) -> bool:
        """Whether a stall has just ended. Call it often: a long time without a call is a stall."""
        if now.steady_s - self._awake_s > self._stall_s:
            self._caught_up_s = now.steady_s + _CATCHING_UP_S
        self._awake_s = now.steady_s
        return now.steady_s < self._caught_up_s


@dataclass(frozen=True, eq=False)
class Command:
    """A tool pose and a gripper command (None leaves the gripper as it is).

    `stamp_s` is the stamp of the observation that it answers.
    """

    pose: Pose
    closed: bool | None
    stamp_s: float
    frame: str


@dataclass(frozen=True)
class GateStatus:
    """What the gate tells the other nodes.

    Attributes:
        target: The pose being commanded.
        closed: What the gripper was last told. None if that may not be how it stands.
        state_stamp_s: The newest robot state's stamp.
        epoch: Changes with each stop, arming, disarming, takeover and restart, so that a node
            that missed one still learns of it.
        armed_epoch: The same, but that a takeover leaves it. So a trial can tell the two apart.
        overloaded: It was armed under a force past its limit, so the arm may only back away.
        equipment_fault: It is not armed for a cause that is neither the arm's motion nor the
            operator's stop: a lost signal, a clock, or a restart.
        dry_run: Nothing is sent to the arm, so it does not follow the target.
        simulated: Its arm is the simulator's.
    """

    mode: Mode = "disarmed"
    source: str | None = None
    reason: str = "not armed yet"
    deadman_ok: bool = False
    target: tuple[float, ...] | None = None
    closed: bool | None = None
    state_stamp_s: float = 0.0
    routes_finished: int = 0
    just_armed: bool = False
    epoch: str = ""
    overloaded: bool = False
    equipment_fault: bool = False
    dry_run: bool = False
    simulated: bool = False
    armed_epoch: str = ""

    @property
    def ready(self) -> bool:
        """Whether a source may start to drive."""
        return self.mode == "holding" and self.deadman_ok and not self.just_armed
