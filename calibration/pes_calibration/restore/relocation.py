"""Relocation: finds where each camera went, and gives the restoration or the doubts."""

from dataclasses import dataclass

from pes_calibration.restore.location import Location, Unsure
from pes_calibration.restore.relocate import locate_camera
from pes_calibration.restore.restoration import Restoration
from pes_calibration.restore.snapshot import Snapshot
from pes_models.progress import Progress, silent

PUT_BACK = "Put the camera back"
ADAPT = "replay ten episodes and run `pes adapt`"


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
    def in_doubt(self) -> str:
        """A sentence for each camera that was not located."""
        return " ".join(f"Cannot locate camera '{one}': {why}." for one, why in self.doubts.items())

    @property
    def refusal(self) -> str | None:
        """What is in doubt, and the next repairs."""
        return f"{self.in_doubt} {PUT_BACK}, or {ADAPT}." if self.doubts else None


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
