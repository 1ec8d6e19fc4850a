"""Makes a stored policy ready to drive a rig."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pes_models.config.manifest import MOVED_TO, read_manifest
from pes_models.dataset.episode import TrialLog, TrialSlot
from pes_models.errors import InputError
from pes_models.files.storage import cache_folder
from pes_models.runtime.inference import Runtime, open_runtime
from pes_ros.rig.schema import Rig
from pes_ros.sessions.slots import slot_cameras
from pes_ros.topics import RestorationInUse


@dataclass(frozen=True)
class LoadedPolicy:
    """A policy that is warm, with its absolute path and the rig's camera for each slot.

    `restoration` is the one that it was given, for when no camera monitor chooses.
    """

    path: str
    runtime: Runtime
    cameras: list[str]
    id: str = ""
    blind_slot: int | None = None
    restoration: RestorationInUse | None = None
    slots: tuple[TrialSlot, ...] = ()

    def trial_log(self, restored: Collection[str], moved: Mapping[str, str]) -> TrialLog:
        """The record of a trial in which these cameras were restored, or moved to these views."""
        slots = tuple(
            replace(one, camera=moved.get(one.camera, one.camera), restored=one.camera in restored)
            for one in self.slots
        )
        return TrialLog(self.id, Path(self.path).name, self.blind_slot, slots=slots)


def load_policy(path: Path, rig: Rig, **runtime_options: Any) -> LoadedPolicy:
    """Open a policy, check that it fits the rig, and warm it up."""
    manifest = read_manifest(path)
    cameras = slot_cameras(manifest.setup, rig)
    runtime = open_runtime(path, **runtime_options)
    runtime.warm_up()
    kinds = (encoder.kind for encoder in manifest.encoders)
    named = zip(manifest.encoders, manifest.setup.camera_names, strict=True)
    views = (str(encoder.origin.get(MOVED_TO, name)) for encoder, name in named)
    slots = tuple(map(TrialSlot, cameras, views, kinds))
    blind_slot = runtime_options.get("blind_slot")
    return LoadedPolicy(str(path.resolve()), runtime, cameras, manifest.id, blind_slot, slots=slots)


def with_encoder(base: Path, encoder: str, rig: Rig) -> Path:
    """Stitch `DONOR:SLOT` into `base`, and give the folder in the cache that holds the result.

    Unless the rig has the donor's camera, the encoder is for the one that feeds the slot now.
    """
    from pes_models.stitch import stitch_policies

    folder, _, slot = encoder.rpartition(":")
    if not (folder and slot.isdecimal()):
        raise InputError(f"'{encoder}' is not an encoder. Write POLICY:SLOT, as in runs/side:2.")
    donor = Path(folder).expanduser()
    old, new = read_manifest(base), read_manifest(donor)
    name = new.setup.camera_names[new.slot_index(int(slot))]
    if not any(name in (camera.name, camera.stands_in_for) for camera in rig.cameras):
        name = slot_cameras(old.setup, rig)[old.slot_index(int(slot))]
    out = cache_folder("stitched") / f"{old.id}-{new.id}-{slot}"
    stitch_policies(base, donor, int(slot), out, force=True, camera_name=name)
    return out
