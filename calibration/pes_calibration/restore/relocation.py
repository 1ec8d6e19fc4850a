"""Relocation: finds where each camera went, and gives the restoration or the doubts."""

from dataclasses import dataclass

from pes_calibration.restore.location import Location, Unsure
from pes_calibration.restore.relocate import locate_camera
from pes_calibration.restore.restoration import Restoration
from pes_calibration.restore.snapshot import Snapshot
from pes_models.progress import Progress, silent

OR_ADAPT = ", or replay ten episodes and run `pes adapt`"
NEXT_REPAIR = f"Put the camera back{OR_ADAPT}."


@dataclass(frozen=True, eq=False)
class Relocation:
    """Each paired camera has either a location or a doubt. All are keyed by the old name."""

    old: Snapshot
    new: Snapshot
    pairs: dict[str, str]
    locations: dict[str, Location]
    doubts: dict[str, str]

    @property
    def restoration(self) -> Restoration | None:
        """None if any camera is in doubt: half a repair would pass for a whole one."""
        return None if self.doubts else self.located

    @property
    def located(self) -> Restoration:
        """The restoration of only those cameras that were located."""
        pairs = {name: self.pairs[name] for name in self.locations}
        return Restoration(self.old, self.new, pairs, self.locations)

    @property
    def refusal(self) -> str | None:
        """What is in doubt, and the next repair."""
        told = [f"Cannot locate camera '{name}': {doubt}." for name, doubt in self.doubts.items()]
        return " ".join([*told, NEXT_REPAIR]) if told else None


def relocate_cameras(
    old: Snapshot, new: Snapshot, pairs: dict[str, str], progress: Progress = silent
) -> Relocation:
    """`pairs` gives each old camera's new name."""
    locations, doubts = {}, {}
    for done, name in enumerate(pairs):
        progress("Locating", done, len(pairs))
        try:
            locations[name] = locate_camera(old, new, pairs, name)
        except Unsure as doubt:
            doubts[name] = str(doubt).rstrip(".")
    progress("Locating", len(pairs), len(pairs))
    return Relocation(old, new, pairs, locations, doubts)
