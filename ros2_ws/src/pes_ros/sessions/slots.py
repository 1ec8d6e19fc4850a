"""Whether a policy fits a rig, and which of the rig's cameras feeds which slot."""

from collections.abc import Sequence
from pathlib import Path

from pes_models.config.manifest import read_manifest
from pes_models.dataset.episode import Setup
from pes_models.errors import InputError
from pes_models.files.foreign_folders import is_foreign
from pes_models.foreign.description import read_foreign
from pes_models.foreign.framing import Framing
from pes_models.robot.preprocess import Camera
from pes_models.robot.slots import assign_cameras
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import Rig


def framed_for(policy: str | Path, rig: Rig) -> Rig:
    """The rig with the crops and sizes that the policy's training chose from its full frames.

    For a foreign policy, simulated cameras are drawn as large as it needs. A folder that is no
    policy is left to whoever loads it.
    """
    try:
        if policy and is_foreign(path := Path(policy).expanduser()):
            return _drawn_for(read_foreign(path).cameras, rig)
        manifest = read_manifest(Path(policy).expanduser())
    except (InputError, OSError):
        return rig
    names = {one.stands_in_for: one.name for one in rig.cameras}
    names |= {one.name: one.name for one in rig.cameras}
    named = [names.get(name, name) for name in manifest.setup.camera_names]
    if (framed := manifest.framed(rig.setup.cameras, named)) == rig.setup.cameras:
        return rig
    pairs = zip(rig.cameras, framed, strict=True)
    return rig.changed(cameras=[one.changed(size=new.size, crop=new.crop) for one, new in pairs])


def trained_setup(policy: Path) -> Setup:
    """What a policy, ours or foreign, was trained with."""
    return read_foreign(policy).setup if is_foreign(policy) else read_manifest(policy).setup


def policy_cameras(policy: Path, rig: Rig) -> list[str]:
    """`slot_cameras` for a stored policy, ours or foreign."""
    if not is_foreign(policy):
        return slot_cameras(read_manifest(policy).setup, rig)
    description = read_foreign(policy)
    description.actions.require_fit(rig.actions.spec)
    _require_same_job(description.setup, rig)
    # It frames its own images, so the rig's sizes and crops do not count.
    names = _assigned(description.setup.cameras, [Camera(one.name) for one in rig.cameras], rig)
    cameras = {one.name: one for one in rig.cameras}
    for framing, name in zip(description.cameras, names, strict=True):
        camera = cameras[name]
        if rig.simulated and _is_too_coarse(camera, framing):
            raise InputError(
                f"The policy takes camera '{name}' at {framing.width}x{framing.height}, but it is "
                f"simulated at {camera.width}x{camera.height}. Start the scenario "
                "with this policy, or set that camera's width and height in the rig."
            )
        # Another driver's frames show their size only when they come.
        if (rig.simulated or camera.serial) and not camera.look_like:
            framing.region(camera.height, camera.width)
    return names


def slot_cameras(policy: Setup, rig: Rig) -> list[str]:
    """The rig's camera for each slot. Refuses a policy that the rig does not fit."""
    policy.actions.require_same(rig.actions.spec, "the policy", "the rig")
    _require_same_job(policy, rig)
    return _assigned(policy.cameras, rig.setup.cameras, rig)


def _assigned(trained: Sequence[Camera], available: Sequence[Camera], rig: Rig) -> list[str]:
    return assign_cameras(
        trained,
        available,
        "the rig",
        replaces={camera.name: camera.stands_in_for for camera in rig.cameras},
        remedy="give it `replaces: {name}` in the rig",
    )


def _drawn_for(framings: Sequence[Framing], rig: Rig) -> Rig:
    def drawn(camera: RigCamera) -> RigCamera:
        for framing in framings:
            if framing.name in (camera.name, camera.stands_in_for):
                needed = rig.simulated and _is_too_coarse(camera, framing)
                return rig.detailed(camera, framing.simulated_frame[0]) if needed else camera
        return camera

    return rig.changed(cameras=[*map(drawn, rig.cameras)])


def _is_too_coarse(camera: RigCamera, framing: Framing) -> bool:
    """A simulated frame that is narrower than the policy's also shows less."""
    height, width = framing.simulated_frame
    if framing.crop and camera.crop:
        return False
    return camera.height < height or camera.width * height < (width - 1) * camera.height


def _require_same_job(policy: Setup, rig: Rig) -> None:
    """Only simulated data name their robot. A rehearsal also runs its hardware's policies."""
    key, task = "task", rig.task
    if rig.simulated and (policy.robot or policy.task.casefold() != task.casefold()):
        key, task = "sim.task", rig.sim.task
    if policy.task.casefold() != task.casefold():
        raise InputError(
            f"The policy was trained for the task '{policy.task}', but the rig's is '{task}'. "
            f"Choose a policy for this task, or correct `{key}` in the rig."
        )
    if policy.robot and policy.robot.casefold() != rig.sim.robot.casefold():
        raise InputError(
            f"The policy was trained on the robot {policy.robot}, but the rig's is "
            f"{rig.sim.robot}. Choose a policy for this robot, or correct `sim.robot` in the rig."
        )
