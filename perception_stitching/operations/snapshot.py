"""Take a snapshot of a rig's cameras, or of simulated ones."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from perception_stitching.operations.sim_snapshot import sim_snapshot
from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_calibration.restore.snapshot_folder import write_snapshot
from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import SNAPSHOT
from pes_models.progress import Progress, silent
from pes_sim.placements import unseen_placement
from pes_sim.tasks import sim_setup


def snapshot(
    out: str | Path,
    *,
    rig: str | Path | None = None,
    namespace: str = "",
    task: str | None = None,
    cameras: Sequence[str] | None = None,
    robot: str = "Panda",
    render_quality: str = "fast",
    seed: int = 0,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Give either a `rig`, whose cameras it only listens to, or a simulated `task` and `cameras`.

    In simulation the arm is at home. The objects' places follow from `seed` and the cameras'
    names, so that, as on a real table, they have moved by the time that a camera has.
    """
    if (rig is None) == (task is None) or (task is None) != (cameras is None):
        raise InputError("Give either --rig, or --task with --cameras for the simulator.")
    output = Output(out, SNAPSHOT, force, [rig])
    progress("Looking", 0, 1)
    if rig is None:
        taken = _simulated(task or "", cameras or (), robot, render_quality, seed)
    else:
        from perception_stitching.operations.rig_snapshot import rig_snapshot

        taken = rig_snapshot(rig, namespace=namespace)
    write_snapshot(taken, output)
    progress("Looking", 1, 1)
    return {"path": str(out), "cameras": [_camera(*one) for one in taken.cameras.items()]}


def _simulated(task: str, cameras: Sequence[str], robot: str, quality: str, seed: int) -> Snapshot:
    setup = sim_setup(task, cameras, robot, quality)
    from pes_sim.world import World

    with World(setup) as world:
        index = zlib.crc32(",".join(cameras).encode()) % 1000
        return sim_snapshot(world, cameras, unseen_placement(seed, index))


def _camera(name: str, camera: CameraSnapshot) -> dict[str, Any]:
    depth = camera.depth_mm
    return {
        "name": name,
        "width": camera.lens.width,
        "height": camera.lens.height,
        "mount": "wrist" if camera.on_wrist else "fixed",
        "depth_share": None if depth is None else float((depth > 0).mean()),
    }
