"""Teach a rig its workspace and home pose by guiding the arm by hand."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pes_models.errors import InputError
from pes_models.geometry import Pose
from pes_models.storage import require_free
from pes_ros.joining import join
from pes_ros.rig.loading import is_shipped, load_rig, rig_path
from pes_ros.rig.teaching import home_at, swept_box, write_taught

_START = "Put the arm in its hand-guiding mode, with the tool over the table. Then press Enter."
_SWEEP = (
    "Guide the tool to every side of the space that it may use: near, far, left, right, as high "
    "as it may go, and down to the table. Then press Enter."
)
_HOME = "Guide the tool to where each episode should start, clear of the objects. Then press Enter."


def teach(
    rig: str | Path,
    out: str | Path | None = None,
    *,
    namespace: str = "",
    force: bool = False,
    ask: Callable[[str], str] = input,
) -> dict[str, Any]:
    """Write the box that the tool is guided through, and its last pose, to `rig` or to `out`.

    It only listens to the arm's driver. `ask` shows an instruction, and returns when it is done.
    """
    source, settings = rig_path(rig), load_rig(rig)
    if settings.simulated:
        raise InputError(f"{rig} is simulated, so nobody can guide its arm. Edit the file instead.")
    path = Path(out).expanduser().resolve() if out else source
    if is_shipped(path):
        raise InputError(f"{path.stem} is a shipped rig. Teach a copy: add --out my_rig.yaml.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as my_rig.yaml.")
    force = force or path == source
    require_free(path, force)

    with join(settings.network, namespace) as remote:
        from pes_ros.nodes.arm_watch import ArmWatch

        arm = ArmWatch(remote, settings.arm)

        def pose_after(instruction: str) -> Pose:
            arm.ask(ask, instruction)
            if arm.gate.mode != "disarmed":
                raise InputError("The gate is commanding the arm. Run `pes call gate/disarm`.")
            return arm.next_pose()

        arm.next_pose()
        pose_after(_START)
        del arm.poses[:-1]
        question = _SWEEP
        while True:
            pose_after(question)
            try:
                swept_box(arm.poses)
                break
            except InputError as error:
                question = f"{error} Then press Enter."
        swept = list(arm.poses)
        pose = pose_after(_HOME)
    workspace, home = swept_box([*swept, pose]), home_at(pose)
    write_taught(source, path, workspace, home, force)
    return {
        "path": str(path),
        "workspace": workspace.model_dump(mode="json"),
        "home": home.model_dump(mode="json"),
    }
