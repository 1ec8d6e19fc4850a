"""What the guide says of a scene, as JSON values."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["close", "alike", "off", "unsure"]
State = Literal["placed", "move", "turn", "missing", "extra"]


@dataclass(frozen=True)
class ObjectAdvice:
    """One object. `belongs` and `lies` are (x, y), as shares of the picture from its top left.

    `offset_m` is None without a scale.
    """

    state: State
    belongs: tuple[float, float] | None
    lies: tuple[float, float] | None
    offset_m: float | None = None


@dataclass(frozen=True)
class Advice:
    """Whether a scene is set as it was.

    `close` is within a centimetre. `alike` is as near as a camera can tell that cannot measure one.
    """

    verdict: Verdict
    message: str
    objects: tuple[ObjectAdvice, ...] = ()
