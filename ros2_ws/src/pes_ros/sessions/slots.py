"""Whether a policy fits a rig, and which of the rig's cameras feeds which slot."""

from pathlib import Path

from pes_models.config.manifest import read_manifest
from pes_models.dataset.episode import Setup
from pes_models.errors import InputError
from pes_models.robot.slots import assign_cameras
from pes_ros.rig.schema import Rig


def framed_for(policy: str | Path, rig: Rig) -> Rig:
    """The rig with the crops and sizes that the policy's training chose from its full frames.

    A folder that is no policy is left to whoever loads it.
    """
    try:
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


def slot_cameras(policy: Setup, rig: Rig) -> list[str]:
    """The rig's camera for each slot. Refuses a policy that the rig does not fit."""
    policy.actions.require_same(rig.actions.spec, "the policy", "the rig")
    _require_same_job(policy, rig)
    return assign_cameras(
        policy.cameras,
        rig.setup.cameras,
        "the rig",
        replaces={camera.name: camera.stands_in_for for camera in rig.cameras},
        remedy="give it `replaces: {name}` in the rig",
    )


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
