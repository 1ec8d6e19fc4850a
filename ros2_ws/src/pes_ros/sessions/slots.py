"""Which of the rig's cameras feeds which slot of a policy."""

from pes_models.episode import Setup
from pes_models.errors import InputError
from pes_ros.rig.schema import Rig


def slot_cameras(policy: Setup, rig: Rig) -> list[str]:
    """A slot takes the camera of its own name, or else the rig's next free one.

    Refuses a policy that the rig does not fit.
    """
    policy.actions.require_same(rig.actions.spec, "the policy", "the rig")
    cameras = {camera.name: camera.input for camera in rig.cameras}
    if len(cameras) < len(policy.cameras):
        raise InputError(
            f"The policy has {len(policy.cameras)} slots ({', '.join(policy.camera_names)}), "
            f"but the rig has only {', '.join(cameras)}. Add the missing camera to the rig."
        )
    free = (name for name in cameras if name not in policy.camera_names)
    names = [name if name in cameras else next(free) for name in policy.camera_names]
    for slot, (trained, name) in enumerate(zip(policy.cameras, names, strict=True), start=1):
        live = cameras[name]
        if live.size != trained.size or (name == trained.name and live.crop != trained.crop):
            raise InputError(
                f"Slot {slot} was trained with size {trained.size} and crop {trained.crop}, but "
                f"the rig's camera '{name}' has size {live.size} and crop {live.crop}. "
                "Set the rig back to the policy's values."
            )
    return names
