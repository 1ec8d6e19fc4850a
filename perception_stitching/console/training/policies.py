"""The policies in the console's folder: where each came from, and its curves."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from perception_stitching.console.folder import WorkFolder
from pes_models.config.curves import CURVES_FILE, read_curves
from pes_models.config.manifest import Manifest, read_manifest
from pes_models.errors import InputError
from pes_models.files.foreign_folders import is_foreign
from pes_models.foreign.description import Description, read_foreign
from pes_sim.tasks import is_simulated

_PARENTS = ("adapted_from", "stitched_from", "stitched_into")


def manifest_of(folder: WorkFolder, name: str) -> Manifest:
    """Refuses a policy with a file that leads out of the folder."""
    manifest = read_manifest(folder.whole(name))
    for file in manifest.checksums:
        folder.path(f"{name}/{file}")
    return manifest


def describe_policies(folder: WorkFolder) -> list[dict[str, Any]]:
    """Newest first. One that cannot be read has a `problem`."""
    rows = {one.name: vars(one) for one in folder.items() if one.kind == "policy"}
    manifests = {}
    for name in rows:
        try:
            if is_foreign(folder.path(name)):
                rows[name] = rows[name] | _foreign(read_foreign(folder.whole(name)))
            else:
                manifests[name] = manifest_of(folder, name)
        except (InputError, OSError) as error:
            rows[name] = rows[name] | {"problem": str(error)}
    names = {manifest.id: name for name, manifest in manifests.items()}
    for name, manifest in manifests.items():
        rows[name] = rows[name] | _described(manifest, names) | {"curves": _curves(folder, name)}
    return list(rows.values())


def slot_count(folder: WorkFolder, name: str) -> int:
    if is_foreign(folder.path(name)):
        return len(read_foreign(folder.whole(name)).cameras)
    return len(manifest_of(folder, name).encoders)


def _foreign(description: Description) -> dict[str, Any]:
    return {
        "id": description.id,
        "task": description.task,
        "robot": description.robot,
        "simulated": is_simulated(description.setup),
        "origin": {"runs_at": description.server or description.python},
        "anchor_set": "",
        "slots": [{"camera": one.name, "kind": "trained"} for one in description.cameras],
    }


def _described(manifest: Manifest, names: dict[str, str]) -> dict[str, Any]:
    slots = [
        {"camera": camera, "kind": one.kind, "episodes": one.origin.get("episodes")}
        | {
            key: names.get(one.origin[key], one.origin[key])
            for key in _PARENTS
            if key in one.origin
        }
        for camera, one in zip(manifest.setup.camera_names, manifest.encoders, strict=True)
    ]
    return {
        "id": manifest.id,
        "task": manifest.setup.task,
        "robot": manifest.setup.robot,
        "simulated": is_simulated(manifest.setup),
        "origin": manifest.decoder.origin,
        "anchor_set": manifest.encoders[0].anchor_set,
        "slots": slots,
    }


def _curves(folder: WorkFolder, name: str) -> dict[str, Any] | None:
    with suppress(InputError):
        if curves := read_curves(folder.path(f"{name}/{CURVES_FILE}")):
            return asdict(curves)
    return None
