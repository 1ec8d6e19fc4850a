"""Finds and reads a rig file, and turns a hardware rig into its rehearsal."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from pydantic import ValidationError

from pes_models.errors import InputError, suggestion
from pes_models.yaml_file import read_model
from pes_ros.rig.arm import Arm, Gripper
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import Rig
from pes_ros.share import launch_folder

_REHEARSAL_VIEWS = ("frontview", "agentview", "sideview", "agentview+orbit50")


def rig_path(name: str | Path) -> Path:
    """The file of that name, or else the shipped rig of that name."""
    path = Path(name).expanduser()
    if path.is_file():
        return path.resolve()
    shipped = {file.stem: file for file in sorted((launch_folder() / "rigs").glob("*.yaml"))}
    if (stem := str(name).removesuffix(".yaml")) in shipped:
        return shipped[stem]
    raise InputError(
        f"There is no rig file '{name}'. Give a path, or a shipped rig. {suggestion(stem, shipped)}"
    )


def load_rig(
    name: str | Path, sim: bool = False, views: Sequence[str] = (), task: str | None = None
) -> Rig:
    """Read a rig. `sim` rehearses it; `views` and `task` replace a simulated rig's own."""
    path = rig_path(name)
    rig = read_model(path, Rig)
    if sim and not rig.simulated:
        rig = _rehearsal(rig)
    if not rig.simulated:
        if views or task:
            raise InputError("cameras:= and task:= apply only in simulation. Edit the rig file.")
        return rig.changed(cameras=[_with_file_beside(camera, path) for camera in rig.cameras])
    try:
        if views:
            pairs = zip(views, cycle(rig.cameras))
            cameras = [camera.changed(name=view, sim_view=None) for view, camera in pairs]
            rig = rig.changed(cameras=cameras)
        return rig.changed(sim=rig.sim.changed(task=task or rig.sim.task))
    except ValidationError as error:
        raise InputError(f"cameras:={','.join(views)}: {error.errors()[0]['msg']}.") from None


def _with_file_beside(camera: RigCamera, rig_file: Path) -> RigCamera:
    if camera.file is None:
        return camera
    return camera.changed(file=str(rig_file.parent / Path(camera.file).expanduser()))


def _rehearsal(rig: Rig) -> Rig:
    """The same limits, frames and units, on topics that no driver listens to."""
    cameras = [
        camera.changed(
            serial=None, file=None, topic=None, compressed=False, sim_view=camera.sim_view or view
        )
        for camera, view in zip(rig.cameras, cycle(_REHEARSAL_VIEWS))
    ]
    wiring = ("controller", "target_topic", "pose_topic", "joint_states_topic", "wrench_topic")
    arm = rig.arm.changed(joints=(), **{key: getattr(Arm(), key) for key in wiring})
    gripper = rig.gripper.changed(
        **{key: getattr(Gripper(), key) for key in ("interface", "command", "joint_states_topic")}
    )
    taught = rig if rig.workspace and rig.home else load_rig("sim")
    return rig.changed(
        simulated=True,
        cameras=cameras,
        arm=arm,
        gripper=gripper,
        workspace=taught.workspace,
        home=taught.home,
        sim=rig.sim.changed(start_at_home=True),
        network=rig.network.changed(discovery="loopback", peers=()),
    )
