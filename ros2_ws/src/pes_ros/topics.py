"""The names on which our nodes meet, and the JSON values that some of them carry."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pes_calibration.reset.advice import ObjectAdvice, Verdict

GATE_STATUS = "gate/status"
GATE_COMMAND = "gate/command"
GATE_HALT = "gate/halt"
GATE_PREVIEW = "gate/preview"
DEADMAN = "teleop/deadman"
BUTTONS = "teleop/buttons"
CONSOLE_JOY = "teleop/console"
SIM_VIEWS = "sim_bridge/views"
SCENE_REQUEST = "scene/request"
SCENE_STATUS = "scene/status"
ACTIVE_POLICY = "policy/active"
POLICY_TIMING = "policy/timing"
CAMERA_VERDICT = "camera_monitor/verdict"
RESTORATION = "camera_monitor/restoration"
MARKERS = "markers"
GUIDE_STATUS = "replay/guide_status"
DIAGNOSTICS = "/diagnostics"
OPERATOR_STOP = "the operator stopped it"

Source = Literal["teleop", "replay", "policy", "jog"]
SOURCES: tuple[Source, ...] = ("teleop", "replay", "policy", "jog")
Button = Literal["start", "accept", "reject"]
"""What the operator tells a session: go on, that was good, that was bad."""


def proposal_topic(source: Source) -> str:
    """The topic on which a source proposes commands to the gate."""
    return f"proposals/{source}"


@dataclass(frozen=True)
class SceneRequest:
    """Asks for the objects to be set out: as in `scene`, or anew for the episode `number`."""

    id: str
    number: int = 0
    scene: dict[str, Any] | None = None
    purpose: Literal["training", "trial"] = "training"


@dataclass(frozen=True)
class SceneStatus:
    """The answer of something that can set a scene and judge it, such as a simulator.

    Unless it is `confirmed`, it has only set the objects out: a person still starts and judges.
    `moved` has the present view of each camera that it has moved since it started.
    """

    request_id: str
    ready_stamp_s: float
    scene: dict[str, Any] | None = None
    time_limit_s: float | None = None
    success: bool = False
    confirmed: bool = True
    moved: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class SimViews:
    """Each simulated camera's view, and the heading in the base frame of its picture's right.

    They are for the person who steers, and reach no policy.
    """

    views: dict[str, str]
    right_rad: dict[str, float]


@dataclass(frozen=True)
class RestorationInUse:
    """The `cameras` whose views are restored from a `file`, with what the `helpers` see too."""

    file: str
    cameras: tuple[str, ...]
    helpers: tuple[str, ...]


@dataclass(frozen=True)
class RestorationStatus:
    """How far the repair of a moved camera is. `picture` and `file` are paths.

    `advice` names the command to turn to, if the view cannot be restored.
    """

    phase: str = "idle"
    message: str = ""
    picture: str | None = None
    file: str | None = None
    advice: str = ""

    @property
    def with_advice(self) -> str:
        return f"{self.message} {self.advice}".strip()


@dataclass(frozen=True)
class CameraFault:
    """What is wrong with one camera. `encoders` are policies whose encoder fits its view.

    `advice` names the command that repairs it, if one does.
    """

    camera: str
    cause: str
    message: str
    on_wrist: bool = False
    encoders: tuple[str, ...] = ()
    advice: str = ""


@dataclass(frozen=True)
class CameraVerdict:
    """Whether the cameras show what the policy in the folder `policy` was trained on.

    With a `restoration`, they do so only through that. `cameras` are in slot order. `faults` are
    those parts of the `fault` that lie in a camera's picture. A `foreign` policy has no encoders.
    `alarm` is their messages alone, where the `fault` goes on to advice and the repair's progress.
    """

    policy: str
    fault: str | None
    restoration: RestorationInUse | None = None
    cameras: tuple[str, ...] = ()
    faults: tuple[CameraFault, ...] = ()
    foreign: bool = False
    alarm: str | None = None


@dataclass(frozen=True)
class GuideStatus:
    """Whether the objects lie as they did in that `episode`, as far as the `camera` shows."""

    episode: int
    camera: str
    verdict: Verdict
    message: str
    objects: tuple[ObjectAdvice, ...] = ()


@dataclass(frozen=True)
class SessionStatus:
    """What a recorder, replay or policy node is doing, on `<node>/status`.

    `planned` is how many episodes it will do, if it knows. `saved` is the file that a recorder
    has just written, for as long as that can be undone. `assisted` trials are among the `episodes`
    and never the `successes`. While one is `taken_over`, start hands the arm back to the policy.
    While they are `paused`, no new trial begins.
    """

    phase: str
    message: str = ""
    episodes: int = 0
    successes: int = 0
    not_counted: int = 0
    planned: int = 0
    saved: str | None = None
    assisted: int = 0
    taken_over: bool = False
    paused: bool = False
