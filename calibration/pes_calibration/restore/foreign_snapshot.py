"""What a foreign policy's cameras saw in training, which only a snapshot in its folder tells."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pes_calibration.restore.pairing import pair_cameras
from pes_calibration.restore.snapshot import Snapshot
from pes_calibration.restore.snapshot_folder import read_snapshot
from pes_models.errors import InputError
from pes_models.files.foreign_folders import SNAPSHOT_FOLDER
from pes_models.foreign.description import read_foreign, snapshot_command


def foreign_snapshot(policy: Path) -> Snapshot:
    """It has the policy's cameras, under their names there and in slot order."""
    description, folder = read_foreign(policy), policy / SNAPSHOT_FOLDER
    names = description.setup.camera_names
    if not folder.exists():
        command = snapshot_command(description.setup, policy)
        raise InputError(
            f"{policy} has no snapshot, which the camera monitor, restoration and a blind control "
            f"need. With the cameras as they were in training, run `{command}`."
        )
    snapshot = read_snapshot(folder)
    pairs = pair_cameras(names, snapshot)
    if missing := [name for name in names if name not in pairs]:
        raise InputError(f"{folder} lacks the policy's camera '{missing[0]}'. Take it again.")
    cameras = {name: snapshot.cameras[pairs[name]] for name in names}
    return replace(snapshot, cameras=cameras, ordered=True)


def blind_stills(policy: Path, slot: int | None) -> dict[int, np.ndarray]:
    """By its index, the image at which a blind slot is held: that of the snapshot."""
    if slot is None:
        return {}
    description = read_foreign(policy)
    framing = description.cameras[description.slot_index(slot)]
    return {slot - 1: framing.prepare(foreign_snapshot(policy).cameras[framing.name].color)}
