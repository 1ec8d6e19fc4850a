"""What the cameras saw before a move, from whatever the user has kept."""

from collections.abc import Sequence
from pathlib import Path

from pes_calibration.restore.foreign_snapshot import foreign_snapshot
from pes_calibration.restore.pairing import pair_cameras
from pes_calibration.restore.snapshot import Snapshot
from pes_calibration.restore.snapshot_folder import read_snapshot
from pes_calibration.restore.stored_snapshot import stored_snapshot
from pes_calibration.restore.warp.stored_view import snapshot_of_view
from pes_models.config.manifest import read_manifest, read_views
from pes_models.dataset.folder import episode_paths, open_dataset
from pes_models.dataset.views import summarise_view
from pes_models.files.foreign_folders import is_foreign
from pes_models.files.model_folder import MANIFEST_FILE


def old_snapshot(
    path: Path, new: Snapshot, named: Sequence[str] | None = None
) -> tuple[Snapshot, dict[str, str]]:
    """The snapshot in a policy, a dataset or a snapshot's folder, and its cameras' new names.

    A camera of which none was stored is known by its small training images, which serve a warp.
    `named` gives the new camera for each slot, where the caller knows it.
    """
    if (path / MANIFEST_FILE).exists():
        dataset, cameras = None, read_manifest(path).setup.cameras
    elif episode_paths(path):
        dataset = open_dataset(path)
        cameras = dataset.setup.cameras
    else:
        snapshot = foreign_snapshot(path) if is_foreign(path) else read_snapshot(path)
        if named and is_foreign(path):
            return snapshot, dict(zip(snapshot.cameras, named, strict=True))
        return snapshot, pair_cameras(list(snapshot.cameras), new, snapshot.ordered)
    names = [camera.name for camera in cameras]
    pairs = dict(zip(names, named, strict=True)) if named else pair_cameras(names, new)
    stored = stored_snapshot(dataset or path) or Snapshot({})
    known = dict(stored.cameras)
    for slot, camera in enumerate(cameras):
        if camera.name in pairs and camera.name not in known:
            view = (
                summarise_view(dataset.episodes, camera.name) if dataset else read_views(path)[slot]
            )
            known[camera.name] = snapshot_of_view(
                view, camera, new.cameras[pairs[camera.name]].lens
            )
    in_order = {name: known[name] for name in names if name in known}
    return Snapshot(in_order, True, stored.tool_pose, stored.gripper_width_m), pairs
