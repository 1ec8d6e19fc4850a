"""Finds and reads a rig file, and turns a hardware rig into its rehearsal."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from pydantic import ValidationError

from pes_models.errors import InputError, suggestion
from pes_models.files.yaml_file import read_model
from pes_ros.bringup.share import launch_folder
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import Rig

_REHEARSAL_VIEWS = ("frontview", "agentview", "sideview", "agentview+orbit50")


def shipped_rigs() -> dict[str, Path]:
    """The rigs that come with the package, by name."""
    return {file.stem: file for file in sorted((launch_folder() / "rigs").glob("*.yaml"))}


def rig_path(name: str | Path) -> Path:
    """The file of that name, or else the shipped rig of that name."""
    path = Path(name).expanduser()
    if path.is_file():
        return path.resolve()
    shipped = shipped_rigs()
    if (stem := str(name).removesuffix(".yaml")) in shipped:
        return shipped[stem]
    raise InputError(
        f"There is no rig file '{name}'. Give a path, or a shipped rig. {suggestion(stem, shipped)}"
    )


def is_shipped(path: Path) -> bool:
    """Whether a rig file is one of those that come with the package."""
    return path.resolve().parent == (launch_folder() / "rigs").resolve()


def load_rig(
    name: str | Path,
    sim: bool = False,
    views: Sequence[str] = (),
    task: str | None = None,
    robot: str | None = None,
    unattended: bool = False,
) -> Rig:
    """Read a rig. `sim` rehearses it; `views`, `task` and `robot` replace a simulated rig's own.

    A view written `NEW=OLD` replaces the camera OLD. If the rig is `unattended`, the simulator
    stands in for the operator too.
    """
    path = rig_path(name)
    rig = read_model(path, Rig)
    rig = rig.changed(cameras=[camera.beside(path) for camera in rig.cameras])
    if sim and not rig.simulated:
        rig = _rehearsal(rig)
    if not rig.simulated:
        if views or task or robot:
            raise InputError(
                "cameras:=, task:= and robot:= apply only in simulation. Edit the rig file."
            )
        rehearsed = rig.workspace and rig.workspace.rehearsed
        return rig.changed(workspace=None, home=None) if rehearsed else rig
    try:
        if views:
            rig = rig.changed(cameras=list(map(_with_view, cycle(rig.cameras), views)))
        world = rig.sim.changed(
            task=task or rig.sim.task,
            robot=robot or rig.sim.robot,
            operator=rig.sim.operator and not unattended,
        )
        return rig.changed(sim=world)
    except ValidationError as error:
        raise InputError(f"cameras:={','.join(views)}: {error.errors()[0]['msg']}.") from None


def _with_view(camera: RigCamera, view: str) -> RigCamera:
    new, _, old = view.partition("=")
    return camera.changed(name=new, sim_view=None, shifts=(), replaces=old or None)


def _rehearsal(rig: Rig) -> Rig:
    """The same limits, frames and units, on topics that no driver listens to."""
    sim = load_rig("sim")
    taught = rig if rig.workspace and rig.home else sim
    arm = rig.arm.changed(
        controller="pose_topic",
        target_topic="rehearsal/target_pose",
        pose_topic="rehearsal/current_pose",
        joint_states_topic="rehearsal/joint_states",
        joints=(),
        wrench_topic=None,
        latency_s=0.0,
        command_delay_s=0.0,
    )
    gripper = rig.gripper.changed(
        interface="topic", command="rehearsal/gripper", joint_states_topic=arm.joint_states_topic
    )
    # The simulator reports only at the control rate, and can stall.
    timeouts = {name: max(own, getattr(sim.timeouts, name)) for name, own in rig.timeouts}
    return rig.changed(
        simulated=True,
        cameras=list(map(_rehearsed_camera, rig.cameras, cycle(_REHEARSAL_VIEWS))),
        arm=arm,
        gripper=gripper,
        workspace=taught.workspace,
        home=taught.home,
        timeouts=timeouts,
        sim=rig.sim.changed(start_at_home=True, operator=True),
        network=rig.network.changed(discovery="loopback", peers=()),
    )


def _rehearsed_camera(camera: RigCamera, view: str) -> RigCamera:
    """Drawing is slow, so only a crop, which is given in its pixels, keeps the full frame."""
    camera = camera.simulated(view)
    return camera if camera.crop else camera.changed(width=camera.size, height=camera.size)
