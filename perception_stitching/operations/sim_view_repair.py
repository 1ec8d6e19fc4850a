"""Gives the stitching benchmark its `restored` repair."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from perception_stitching.operations.restored_slots import RestoredSlot, restored_slots
from perception_stitching.operations.sim_snapshot import sim_snapshot
from pes_calibration.restore.relocation import relocate_cameras
from pes_calibration.restore.restoration_file import (
    RESTORATION,
    read_restoration,
    write_restoration,
)
from pes_models.files.output import Output
from pes_models.robot.preprocess import Camera
from pes_sim.placements import training_placement

if TYPE_CHECKING:
    from pes_sim.world import World


class SimViewRepair:
    """What `pes snapshot`, `pes relocate` and `pes eval --restore` do, in a world that exists."""

    def relocate(
        self, world: "World", old: Sequence[str], new: Sequence[str], seed: int, out: Path
    ) -> str | None:
        before = sim_snapshot(world, old, training_placement(seed, 0))
        after = sim_snapshot(world, new, training_placement(seed, 1))
        relocation = relocate_cameras(before, after, dict(zip(old, new, strict=True)))
        if restoration := relocation.restoration:
            write_restoration(restoration, Output(out, RESTORATION))
        return relocation.refusal

    def open(self, path: Path, cameras: Sequence[Camera]) -> dict[int, RestoredSlot]:
        return restored_slots(read_restoration(path), cameras)
