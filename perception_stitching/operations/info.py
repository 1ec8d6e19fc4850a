"""Describe and verify a dataset, an anchor set or a policy."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from pes_models.anchors import read_anchors
from pes_models.dataset import episode_paths, open_dataset
from pes_models.episode import Setup
from pes_models.errors import InputError
from pes_models.manifest import DECODER_FILE, MANIFEST_FILE, Manifest, read_manifest, read_weights
from pes_models.progress import Progress, silent


def info(path: str | Path, *, progress: Progress = silent) -> dict[str, Any]:
    """Check every checksum. `kind` is `dataset`, `anchors` or `policy`."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Name a dataset, an anchor file or a policy.")
    if path.suffix in (".h5", ".safetensors") or path.name == MANIFEST_FILE:
        raise InputError(f"{path} is part of a dataset or a policy. Name its folder.")
    if path.is_file():
        report = _anchors(path)
    elif (path / MANIFEST_FILE).exists() or (path / DECODER_FILE).exists():
        report = _policy(path)
    elif episode_paths(path):
        report = _dataset(path, progress)
    else:
        raise InputError(f"{path} holds no episodes and no policy. Check the path.")
    return {"path": str(path), **report}


def describe_slots(manifest: Manifest) -> list[dict[str, Any]]:
    slots = zip(manifest.setup.cameras, manifest.encoders, strict=True)
    return [
        {"slot": number, "camera": camera.name, "size": camera.size}
        | {name: value for name, value in asdict(encoder).items() if name != "fitted_on"}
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
        "slots": describe_slots(manifest),
        "decoder": {"kind": manifest.decoder.kind, "origin": manifest.decoder.origin},
    }


def _dataset(path: Path, progress: Progress) -> dict[str, Any]:
    dataset = open_dataset(path)
    for done, episode in enumerate(dataset.episodes, start=1):
        # Validation reads the images, and reading verifies them.
        episode.validate()
        progress("Verifying", done, len(dataset.episodes))
    replays = [episode.replay for episode in dataset.episodes if episode.replay]
    errors_m = [float(one.position_error_m.max()) for one in replays if one.failure is None]
    return {
        "kind": "dataset",
        "episodes": len(dataset.episodes),
        "steps": dataset.steps,
        **_setup(dataset.setup),
        "successes": sum(episode.success is True for episode in dataset.episodes),
        "failures": sum(episode.success is False for episode in dataset.episodes),
        "replays": len(replays),
        "failed_replays": [
            {"source_id": one.source_id, "failure": one.failure} for one in replays if one.failure
        ],
        "max_error_m": max(errors_m, default=None),
    }


def _setup(setup: Setup) -> dict[str, Any]:
    return {
        "task": setup.task,
        "cameras": list(setup.camera_names),
        "actions": asdict(setup.actions),
        "robot": setup.robot,
        "render_quality": setup.render_quality,
    }
