"""Which camera of a new snapshot stands for each of the old cameras."""

from collections.abc import Sequence

from pes_calibration.restore.snapshot import Snapshot
from pes_models.errors import InputError


def pair_cameras(old: Sequence[str], new: Snapshot, ordered: bool = True) -> dict[str, str]:
    """The new name for each old one: the same, or else that of the camera in the same slot.

    `ordered` says that `old` is in slot order. An old camera is left out if the new snapshot has
    no camera to spare for it.
    """
    pairs = {name: name for name in old if name in new.cameras}
    lost = [name for name in old if name not in pairs]
    spare = [name for name in new.cameras if name not in pairs]
    if lost and spare:
        in_slot = dict(zip(old, new.cameras, strict=False))
        alike = ordered and new.ordered and len(old) == len(new.cameras)
        if len(lost) == len(spare) == 1:
            pairs[lost[0]] = spare[0]
        elif alike and all(in_slot[name] in spare for name in lost):
            pairs |= {name: in_slot[name] for name in lost}
        else:
            raise InputError(
                f"Cannot tell which of the new cameras ({', '.join(spare)}) stands for which of "
                f"the old ({', '.join(lost)}). Give them the same names, or take the new "
                "snapshot with one camera for each slot, in order."
            )
    return {name: pairs[name] for name in old if name in pairs}
