"""Make a dataset from another tool's recordings."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from pes_models.dataset.blank_frames import BlankCameras
from pes_models.dataset.exclusion import ExclusionReason, exclusion_reason
from pes_models.dataset.folder import DatasetWriter, new_dataset
from pes_models.dataset.split import is_held_out
from pes_models.errors import InputError
from pes_models.exchange.conventions import require_valid
from pes_models.exchange.importer import DamagedEpisode, EpisodeSource, Importer, ImportOptions
from pes_models.exchange.robomimic.demo_file import DemoFile, has_demos
from pes_models.exchange.robomimic.reader import needs_rendering, read_images
from pes_models.extras import require_extra
from pes_models.files.foreign_folders import refuse_foreign
from pes_models.files.lfs import require_fetched
from pes_models.files.output import Output
from pes_models.files.output_kinds import DATASET
from pes_models.progress import Progress, silent
from pes_ros.bags.reader import BAG_IMPORTER
from pes_sim.robosuite_file import draw_states

_FAULTS_SHOWN = 5
_NOTED_REASONS: dict[ExclusionReason, str] = {
    "failed": "end without success",
    "mostly_gaps": "are mostly gaps",
}
_ARRAY_OPTIONS = (
    *("cameras", "size", "task", "actions", "action_scale", "reference"),
    *("state", "rotation", "opening", "gripper"),
)


class SkippedEpisodes(UserWarning):
    """A warning that damaged episodes were left out of an import."""


def import_dataset(
    file: str | Path,
    out: str | Path,
    *,
    cameras: Sequence[str] | None = None,
    size: int | None = None,
    task: str | None = None,
    rig: str | Path | None = None,
    render: bool = False,
    rate_hz: float | None = None,
    actions: str | None = None,
    action_scale: Sequence[float] | None = None,
    reference: str | None = None,
    state: Sequence[str] | None = None,
    rotation: str | None = None,
    opening: Sequence[float] | None = None,
    gripper: Sequence[float] | None = None,
    full_frames: bool = True,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Convert `file`, whose format is told from its contents. docs/data.md has the options.

    Where the file leaves a meaning open, the error names the option that settles it. A damaged
    episode is left out, with a warning, and `skipped` has its `file`, `episode`, `field`,
    `problem` and whole `message`.
    """
    options = ImportOptions(
        cameras=cameras,
        size=size,
        task=task,
        rig=rig,
        render=render or None,
        rate_hz=rate_hz,
        actions=actions,
        action_scale=action_scale,
        reference=reference,
        state=state,
        rotation=rotation,
        opening=opening,
        gripper=gripper,
        full_frames=full_frames,
    )
    file, out = Path(file), Path(out)
    require_valid(options)
    if not file.exists():
        raise InputError(f"{file} does not exist. Check the path.")
    require_fetched(file)
    output = Output(out, DATASET, force, [file, rig], keep_unfinished=True)
    name = _format_of(file)
    source = IMPORTERS[name].open(file, options)
    with new_dataset(output, source.setup) as writer:
        report = _write(file, source, writer, progress)
    if report["skipped"]:
        messages = "\n".join(fault["message"] for fault in report["skipped"])
        warnings.warn(f"Left out:\n{messages}", SkippedEpisodes, stacklevel=2)
    return {"path": str(out), "format": name, **source.report, **report}


def _write(
    file: Path, source: EpisodeSource, writer: DatasetWriter, progress: Progress
) -> dict[str, Any]:
    counts = dict.fromkeys(("episodes", "steps", "successes", "held_out"), 0)
    skipped: list[DamagedEpisode] = []
    ids: Counter[str] = Counter()
    reasons: Counter[ExclusionReason | None] = Counter()
    blank = BlankCameras()
    progress("Importing", 0, source.count)
    for done, episode in enumerate(source.episodes, 1):
        if isinstance(episode, DamagedEpisode):
            skipped.append(episode)
        else:
            writer.add(episode)
            blank.add(episode)
            ids[episode.id] += 1
            counts["episodes"] += 1
            counts["steps"] += len(episode)
            counts["successes"] += bool(episode.success)
            counts["held_out"] += is_held_out(episode)
            reasons[exclusion_reason(episode)] += 1
        progress("Importing", done, source.count)
    if not ids:
        listed = "".join(f"\n- {fault}." for fault in skipped[:_FAULTS_SHOWN])
        more = f"\n- and {len(skipped) - _FAULTS_SHOWN} more." * (len(skipped) > _FAULTS_SHOWN)
        raise InputError(f"No episode of {file} can be imported.{listed}{more}")
    notes = [*source.notes, *blank.notes()]
    if repeats := ids.total() - len(ids):
        notes.append(f"{repeats} episodes repeat another's trajectory. Only the last one is used.")
    notes += [
        f"{reasons[kind]} episodes {what}, so `pes train` leaves them out. See `pes info --list`."
        for kind, what in _NOTED_REASONS.items()
        if reasons[kind]
    ]
    return counts | {
        "cameras": list(source.setup.camera_names),
        "skipped": [asdict(fault) | {"message": f"{fault}."} for fault in skipped],
        "notes": notes,
    }


def _format_of(file: Path) -> str:
    for name, candidate in IMPORTERS.items():
        if candidate.recognises(file):
            return name
    refuse_foreign(file)
    known = "; ".join(candidate.description for candidate in IMPORTERS.values())
    raise InputError(f"{file} is not in a format that can be imported. Give one of these: {known}.")


def _open_hdf5(path: Path, options: ImportOptions) -> EpisodeSource:
    options.require_only("an HDF5 file", *_ARRAY_OPTIONS, "render", "rate_hz")
    file = DemoFile(path)
    return (draw_states if needs_rendering(file, options) else read_images)(file, options)


def _open_lerobot(path: Path, options: ImportOptions) -> EpisodeSource:
    options.require_only("a LeRobot dataset", *_ARRAY_OPTIONS)
    require_extra("lerobot", "Reading a LeRobot dataset", "pyarrow", "av")
    from pes_models.exchange.lerobot.reader import read_lerobot

    return read_lerobot(path, options)


# The first that recognises a path reads it. `pes_models.exchange` says how to add one.
IMPORTERS = {
    "robosuite": Importer(
        "a raw demonstration file (demo.hdf5) of robosuite 1.4 or 1.5",
        partial(has_demos, raw=True),
        _open_hdf5,
    ),
    "robomimic": Importer("a robomimic HDF5 file", has_demos, _open_hdf5),
    "lerobot": Importer(
        "a LeRobot v2.1 or v3 folder (the one that holds meta/info.json)",
        lambda path: (path / "meta/info.json").is_file(),
        _open_lerobot,
    ),
    # Last, because it searches through folders.
    "rosbag2": BAG_IMPORTER,
}
