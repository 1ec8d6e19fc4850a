"""Describe and verify a dataset, an anchor set, a policy or an agent."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pes_models.anchors.anchor_set import read_anchors
from pes_models.config.manifest import (
    DECODER_FILE,
    Manifest,
    framing_of,
    read_manifest,
    read_weights,
    snapshot_file,
)
from pes_models.dataset.episode import Setup
from pes_models.dataset.folder import episode_paths
from pes_models.errors import InputError
from pes_models.files.foreign_folders import SNAPSHOT_FOLDER, is_foreign, refuse_foreign
from pes_models.files.model_folder import MANIFEST_FILE, kind_of
from pes_models.foreign.description import read_foreign
from pes_models.progress import Progress, silent
from pes_models.rl.manifest import read_agent

_IMPORT = "Other tools' recordings become a dataset with `pes import`."


def info(
    path: str | Path,
    *,
    sheet: str | Path | None = None,
    video: str | Path | None = None,
    only: Sequence[int] | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Check every checksum. `kind` is `dataset`, `anchors`, `policy`, `foreign` or `agent`.

    A dataset's figures cover its sound episodes, and `damaged` lists the others. `sheet` (PNG) and
    `video` show all of its episodes, or those at the positions `only`, which count from 0.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Name a dataset, an anchor file or a policy.")
    if path.suffix in (".hdf5", ".mcap", ".db3"):
        raise InputError(f"{path} is no dataset yet. {_IMPORT}")
    if path.suffix in (".h5", ".safetensors") or path.name == MANIFEST_FILE:
        raise InputError(f"{path} is part of a dataset or a policy. Name its folder.")
    is_policy = any((path / name).exists() for name in (MANIFEST_FILE, DECODER_FILE))
    if not (is_policy or is_foreign(path) or episode_paths(path)):
        refuse_foreign(path)
    is_policy |= is_foreign(path)
    if (path.is_file() or is_policy) and (sheet or video or only):
        raise InputError(f"{path} is no dataset, so it has no episodes to draw. Name a dataset.")
    if path.is_file():
        report = _anchors(path)
    elif is_foreign(path):
        report = _foreign(path)
    elif is_policy:
        report = _agent(path) if kind_of(path) == "agent" else _policy(path)
    elif episode_paths(path):
        from perception_stitching.reports.dataset_report import report_dataset

        sheet, video = (Path(output) if output else None for output in (sheet, video))
        setup, figures = report_dataset(path, sheet, video, only, force, progress)
        report = {"kind": "dataset", **_setup(setup), **figures}
    else:
        raise InputError(f"{path} holds no episodes and no policy. Check the path. {_IMPORT}")
    return {"path": str(path), **report}


def describe_slots(manifest: Manifest) -> list[dict[str, Any]]:
    """A row for each slot of a policy."""
    slots = zip(manifest.setup.cameras, manifest.encoders, strict=True)
    long = ("fitted_on", "value_ranges")
    return [
        {"slot": number, "camera": camera.name, **framing_of(camera)}
        | {"snapshot": snapshot_file(number) in manifest.checksums}
        | {name: value for name, value in asdict(encoder).items() if name not in long}
        | {"int8": bool(encoder.value_ranges)}
        for number, (camera, encoder) in enumerate(slots, start=1)
    ]


def _anchors(path: Path) -> dict[str, Any]:
    anchors = read_anchors(path)
    episodes = len(anchors.steps_by_episode())
    return {"kind": "anchors", "id": anchors.id, "count": len(anchors), "episodes": episodes}


def _policy(path: Path) -> dict[str, Any]:
    manifest = read_manifest(path)
    read_weights(path, manifest)
    return {
        "kind": "policy",
        "id": manifest.id,
        **_setup(manifest.setup),
        **{name: manifest.decoder.origin.get(name) for name in ("method", "preset")},
        "slots": describe_slots(manifest),
        "decoder": {"kind": manifest.decoder.kind, "origin": manifest.decoder.origin},
    }


def _foreign(path: Path) -> dict[str, Any]:
    described = read_foreign(path).model_dump(mode="json", exclude_none=True)
    return {"kind": "foreign", **described, "snapshot": (path / SNAPSHOT_FOLDER).is_dir()}


def _agent(path: Path) -> dict[str, Any]:
    record, _ = read_agent(path)
    return {"kind": "agent", **record.summary(), "network": asdict(record.run.network)}


def _setup(setup: Setup) -> dict[str, Any]:
    return {
        "task": setup.task,
        "cameras": list(setup.camera_names),
        "actions": asdict(setup.actions),
        "robot": setup.robot,
        "render_quality": setup.render_quality,
    }
