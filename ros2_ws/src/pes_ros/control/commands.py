"""The plain values that go into and come out of the gate."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from pes_models.geometry import Pose

Mode = Literal["disarmed", "holding", "driving", "stopped"]
SHUTTING_DOWN = "the gate is shutting down"


class Instant(NamedTuple):
    """Now, on two clocks: a steady one for watchdogs, and the one that stamps messages."""

    steady_s: float
    stamp_s: float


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
    """`target` is the pose being held, and `state_stamp_s` the newest robot state's stamp."""

    mode: Mode = "disarmed"
    source: str | None = None
    reason: str = "not armed yet"
    deadman_ok: bool = False
    target: tuple[float, ...] | None = None
    closed: bool | None = None
    state_stamp_s: float = 0.0
    routes_finished: int = 0
    just_armed: bool = False

    @property
    def ready(self) -> bool:
        """Whether a source may start to drive."""
        return self.mode == "holding" and self.deadman_ok and not self.just_armed
