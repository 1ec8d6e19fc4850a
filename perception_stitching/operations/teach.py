"""Teach a rig its workspace and home pose by guiding the arm by hand."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import RIG
from pes_models.robot.geometry import Pose
from pes_ros.bringup.joining import join
from pes_ros.rig.loading import is_shipped, load_rig, rig_path
from pes_ros.rig.teaching import home_at, swept_box, write_taught
from pes_ros.rig.values import Home, Workspace

if TYPE_CHECKING:
    from pes_ros.nodes.clients.arm_watch import ArmWatch

_START = "Put the arm in its hand-guiding mode, with the tool over the table."
_REHEARSED_START = (
    "On hardware you would now guide the arm by hand. Here, arm the gate and steer by teleop "
    "instead. Put the tool over the table."
)
_SWEEP = (
    "Guide the tool to every side of the space that it may use: near, far, left, right, as high "
    "as it may go, and down to the table."
)
_HOME = "Guide the tool to where each episode should start, clear of the objects."


class Step(NamedTuple):
    """What the person is to do now. `problem` is why they are asked again."""

    name: Literal["start", "sweep", "home"]
    instruction: str
    problem: str = ""


def teach(
    rig: str | Path,
    out: str | Path | None = None,
    *,
    sim: bool = False,
    namespace: str = "",
    force: bool = False,
    ask: Callable[[str], str] = input,
) -> dict[str, Any]:
    """Write the box that the tool is guided through, and its last pose, to `rig` or to `out`.

    It only listens to the arm's driver. `ask` shows an instruction, and returns when it is done.
    With `sim` it listens to a rehearsal and writes only `out`, whose workspace hardware ignores.
    """
    if load_rig(rig).simulated:
        raise InputError(f"{rig} is simulated, so nobody can guide its arm. Edit the file instead.")
    source, settings = rig_path(rig), load_rig(rig, sim)
    path = Path(out).expanduser().resolve() if out else source
    if sim and out and path == source:
        raise InputError("A rehearsal must not replace what the real rig was taught. Name a copy.")
    writes = bool(out) or not sim
    if writes and is_shipped(path):
        raise InputError(f"{path.stem} is a shipped rig. Teach a copy: add --out my_rig.yaml.")
    copy = Output(path, RIG, force) if path != source else None

    with join(settings.network, namespace) as remote:
        from pes_ros.nodes.clients.arm_watch import ArmWatch

        workspace, home = guide(
            ArmWatch(remote, settings.arm),
            lambda step: ask(f"{step.problem or step.instruction} Then press Enter."),
            sim,
        )
    if writes:
        write_taught(source, workspace, home, copy)
    return {
        "path": str(path) if writes else None,
        "workspace": workspace.model_dump(mode="json", exclude_defaults=True),
        "home": home.model_dump(mode="json"),
    }


def guide(arm: "ArmWatch", ask: Callable[[Step], str], sim: bool = False) -> tuple[Workspace, Home]:
    """Take a person through the steps. `ask` shows one, and returns when it is done."""

    def pose_after(step: Step) -> Pose:
        arm.ask(lambda _: ask(step), step.instruction)
        if arm.gate.mode != "disarmed" and not sim:
            raise InputError("The gate is commanding the arm. Run `pes call gate/disarm`.")
        return arm.next_pose()

    arm.next_pose()
    pose_after(Step("start", _REHEARSED_START if sim else _START))
    del arm.poses[:-1]
    problem = ""
    while True:
        pose_after(Step("sweep", _SWEEP, problem))
        try:
            swept_box(arm.poses)
            break
        except InputError as error:
            problem = str(error)
    swept = list(arm.poses)
    pose = pose_after(Step("home", _HOME))
    return swept_box([*swept, pose]).changed(rehearsed=sim), home_at(pose)
