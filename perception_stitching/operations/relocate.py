"""Find where the cameras went, and write how to restore their old views."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from pes_calibration.restore.old_snapshot import old_snapshot
from pes_calibration.restore.picture import BEFORE_AND_AFTER, before_and_after, picture_png
from pes_calibration.restore.registration.rigid import apart
from pes_calibration.restore.relocation import Relocation, relocate_cameras
from pes_calibration.restore.restoration_file import RESTORATION, write_restoration
from pes_calibration.restore.snapshot_folder import read_snapshot
from pes_models.files.output import Output
from pes_models.progress import Progress, silent


def relocate(
    old: str | Path,
    new: str | Path,
    out: str | Path,
    *,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """`old` is a policy, a dataset or a snapshot from before the move, and `new` a snapshot.

    If a camera cannot be located with confidence, `refusal` says why, `path` is None, and `out` is
    not written. The before-and-after picture is written either way, as `out` with `.png` added.
    """
    started_s = time.monotonic()
    output = Output(out, RESTORATION, force, [old, new])
    picture = Output(f"{Path(out)}.png", BEFORE_AND_AFTER, force=True, inputs=[old, new])
    now = read_snapshot(Path(new))
    before, pairs = old_snapshot(Path(old), now)
    relocation = relocate_cameras(before, now, pairs, progress)
    if restoration := relocation.restoration:
        write_restoration(restoration, output)
    picture.write(picture_png(before_and_after(relocation)))
    return {
        "path": str(out) if restoration else None,
        "picture": str(picture.path),
        "cameras": [_camera(relocation, name) for name in pairs],
        "left_out": [name for name in before.cameras if name not in pairs],
        "refusal": relocation.refusal,
        "seconds": time.monotonic() - started_s,
    }


def _camera(relocation: Relocation, name: str) -> dict[str, Any]:
    location, present = relocation.locations.get(name), relocation.pairs[name]
    report: dict[str, Any] = {
        "name": name,
        "now": present,
        "mount": "wrist" if relocation.new.cameras[present].on_wrist else "fixed",
        "method": location.method if location else None,
        "doubt": relocation.doubts.get(name),
    }
    if location and location.old_from_new is not None:
        moved_m, turned_deg = apart(np.eye(4), location.old_from_new)
        report["old_from_new"] = location.old_from_new.tolist()
        report |= {"moved_m": moved_m, "turned_deg": turned_deg}
    return report
