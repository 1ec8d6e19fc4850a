"""Which camera feeds which slot of a policy. Checking, monitoring and control share this rule."""

from collections.abc import Mapping, Sequence

from pes_models.errors import InputError, require_choice
from pes_models.robot.preprocess import Camera

NAME_THEM = "name the camera for each slot with --cameras"


def assign_cameras(
    trained: Sequence[Camera],
    available: Sequence[Camera],
    where: str,
    named: Sequence[str] | None = None,
    replaces: Mapping[str, str] | None = None,
    remedy: str = NAME_THEM,
) -> list[str]:
    """The name of each slot's camera: its own, unless the user has said which one replaces it.

    Args:
        trained: The policy's cameras, in slot order.
        available, where: The cameras at hand, and the rig or dataset that has them.
        named: The user's choice for every slot.
        replaces: For some of the cameras at hand, the name of the one that it stands in for.
        remedy: How the user can say that here. `{name}` stands for the missing camera.
    """
    cameras = {camera.name: camera for camera in available}
    if named is None:
        named = []
        for slot, camera in enumerate(trained, start=1):
            stand_ins = [new for new, old in (replaces or {}).items() if old == camera.name]
            found = [camera.name] if camera.name in cameras else stand_ins
            if not found:
                raise _missing(slot, camera.name, list(cameras), where, remedy)
            if len(found) > 1:
                raise InputError(
                    f"{' and '.join(found)} both stand in for '{camera.name}' in {where}. Keep one."
                )
            named += found
    if len(named) != len(trained):
        raise InputError(
            f"The policy has {len(trained)} slots ({', '.join(one.name for one in trained)}), but "
            f"{len(named)} cameras were named. Name one for each slot."
        )
    require_distinct(named)
    for slot, (own, name) in enumerate(zip(trained, named, strict=True), start=1):
        given = cameras[require_choice("camera", name, cameras)]
        if (given.size, given.crop) != (own.size, own.crop):
            raise InputError(
                f"Slot {slot} was trained with {_framing(own)}, but camera '{name}' has "
                f"{_framing(given)} in {where}. Use the policy's values, or fit the slot to the "
                "new ones with `pes adapt`."
            )
    return list(named)


def require_distinct(names: Sequence[str], remedy: str = "Give each slot its own.") -> None:
    """Refuse one camera in two slots, which the decoder would take for two views."""
    for slot, name in enumerate(names, start=1):
        if (first := names.index(name) + 1) < slot:
            raise InputError(
                f"Two slots would have one camera: '{name}' in slots {first} and {slot}. {remedy}"
            )


def _missing(slot: int, name: str, present: Sequence[str], where: str, remedy: str) -> InputError:
    lacks = f"Slot {slot} was trained on camera '{name}', but {where} has {', '.join(present)}."
    say_so = remedy.format(name=name)
    for other in present:
        if other.casefold() == name.casefold():
            return InputError(
                f"{lacks} '{other}' differs only in letter case. If it is that camera, {say_so}."
            )
    return InputError(
        f"{lacks} If one of those gives the same view, {say_so}. For another view, repair the "
        "policy with `pes adapt` or `pes stitch`."
    )


def _framing(camera: Camera) -> str:
    return f"size {camera.size} and " + (f"crop {list(camera.crop)}" if camera.crop else "no crop")
