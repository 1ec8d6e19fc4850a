"""The camera monitor, offline: do a dataset's cameras show what a policy or another dataset saw?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from pes_calibration.drift.recording import EpisodeReport, watch_episode
from pes_calibration.drift.reference import Reference
from pes_models.config.manifest import read_manifest, read_views
from pes_models.dataset.folder import Dataset, open_dataset
from pes_models.dataset.mount import Mount
from pes_models.dataset.reframing import reframed
from pes_models.dataset.views import ViewSummary, summarise_view
from pes_models.errors import require_choice
from pes_models.files.model_folder import MANIFEST_FILE
from pes_models.progress import Progress, silent
from pes_models.robot.slots import assign_cameras

_TELLING_TRAVEL_M = 0.1


def monitor(
    reference: str | Path,
    dataset: str | Path,
    *,
    cameras: Sequence[str] | None = None,
    wrist: Sequence[str] | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Compare the cameras. Each has a `name`, `mount` and `fault`, and its faulty `episodes`.

    The argument `cameras` names the one in `dataset` for each of the reference's. `wrist` names
    all that ride on the arm, where the pictures are not to decide.
    """
    recorded = open_dataset(Path(dataset))
    any_look = []
    if (Path(reference) / MANIFEST_FILE).exists():
        manifest = read_manifest(Path(reference))
        recorded = reframed(recorded, manifest.framed(recorded.setup.cameras, cameras))
        any_look = [spec.survives_any_look for spec in manifest.encoders]
    views, left_out = _views(Path(reference), recorded, cameras)
    for name in wrist or ():
        require_choice("camera", name, views)
    survives = dict(zip(views, any_look, strict=False))
    references = {
        name: Reference(view, _mount(name, view, recorded, wrist), survives.get(name, False))
        for name, view in views.items()
    }
    reports = []
    for episode in recorded.episodes:
        reports.append(watch_episode(references, episode))
        progress("Comparing", len(reports), len(recorded.episodes))
    return {
        "cameras": [
            _camera(name, one, [report[name] for report in reports])
            for name, one in references.items()
        ],
        "episodes": len(reports),
        "left_out": left_out,
    }


def _views(
    reference: Path, recorded: Dataset, named: Sequence[str] | None
) -> tuple[dict[str, ViewSummary], list[str]]:
    """What each of the dataset's cameras should show, and the reference's cameras that it lacks."""
    available, where = recorded.setup.cameras, str(recorded.path)
    if (reference / MANIFEST_FILE).exists():
        names = assign_cameras(read_manifest(reference).setup.cameras, available, where, named)
        return dict(zip(names, read_views(reference), strict=True)), []
    earlier = open_dataset(reference)
    own = earlier.setup.cameras
    shared = [camera for camera in own if camera.name in recorded.setup.camera_names]
    paired = shared if shared and named is None else own
    names = assign_cameras(paired, available, where, named)
    views = [summarise_view(earlier.episodes, camera.name) for camera in paired]
    return dict(zip(names, views, strict=True)), [one.name for one in own if one not in paired]


def _mount(
    name: str, view: ViewSummary, recorded: Dataset, wrist: Sequence[str] | None
) -> Mount | None:
    if wrist is not None:
        return "wrist" if name in wrist else "fixed"
    # While the arm hardly moves, a wrist camera looks as fixed as any.
    short = np.linalg.norm(np.diff(view.reach_m, axis=0)) < _TELLING_TRAVEL_M
    usable = any(episode.usable for episode in recorded.episodes)
    return (
        "wrist" if short and usable and summarise_view(recorded.episodes, name).on_wrist else None
    )


def _camera(name: str, reference: Reference, reports: Sequence[EpisodeReport]) -> dict[str, Any]:
    faulty = [
        {"episode": position, **{k: v for k, v in asdict(report).items() if k != "compared"}}
        for position, report in enumerate(reports)
        if report.fault
    ]
    faults = Counter(report.fault for report in reports if report.fault)
    shifts_px = [report.shift_px for report in reports if report.shift_px]
    return {
        "name": name,
        "mount": "wrist" if reference.on_wrist else "fixed",
        "fault": faults.most_common(1)[0][0] if faults else None,
        "shift_px": float(np.median(shifts_px)) if shifts_px else None,
        "has_edges": reference.has_edges,
        "compared_episodes": sum(report.compared for report in reports),
        "episodes": faulty,
    }
