"""Makes a stored policy ready to drive a rig."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from pes_calibration.restore.foreign_snapshot import blind_stills
from pes_models.config.manifest import MOVED_TO, read_manifest
from pes_models.dataset.episode import TrialLog, TrialSlot
from pes_models.errors import InputError
from pes_models.files.foreign_folders import is_foreign
from pes_models.files.storage import cache_folder
from pes_models.foreign.description import read_foreign
from pes_models.foreign.framing import Framing
from pes_models.foreign.runtime import ForeignRuntime
from pes_models.robot.geometry import Pose
from pes_models.robot.observation import Observation
from pes_models.runtime.background import BackgroundInference
from pes_models.runtime.inference import Runtime, open_runtime
from pes_ros.observation.assembler import LookAhead, SyncedSample
from pes_ros.rig.schema import Rig
from pes_ros.sessions.slots import policy_cameras, slot_cameras
from pes_ros.topics import RestorationInUse


class Actor(Protocol):
    """What a trial needs of a policy."""

    def reset(self) -> None:
        """Forget the past, with every action that is planned or being computed."""

    def act(self, observation: Observation) -> np.ndarray | None:
        """This step's action, or None if it has none in time."""


@dataclass(frozen=True)
class LoadedPolicy:
    """A policy that is warm, with its absolute path and the rig's camera for each slot.

    `restoration` is the one that it was given, for when no camera monitor chooses. A foreign
    policy has `framings`, by camera, and `obstacle` tells why it cannot begin a trial.
    """

    path: str
    runtime: Actor
    cameras: list[str]
    id: str = ""
    blind_slot: int | None = None
    restoration: RestorationInUse | None = None
    slots: tuple[TrialSlot, ...] = ()
    trained_on: tuple[str, ...] = ()
    backend: str = ""
    framings: Mapping[str, Framing] = field(default_factory=dict)
    obstacle: Callable[[], str | None] = lambda: None
    close: Callable[[], None] = lambda: None
    look_ahead: LookAhead | None = None

    def observation(self, sample: SyncedSample, target: Pose) -> Observation:
        """What it sees of a sample. `target` is where the arm was last sent."""
        seen = replace(sample.observation(self.cameras), target=target)
        framed = tuple(one.prepare(sample.frames[name]) for name, one in self.framings.items())
        return replace(seen, images=framed) if framed else seen

    def trial_log(self, restored: Collection[str], moved: Mapping[str, str]) -> TrialLog:
        """The record of a trial in which these cameras were restored, or moved to these views."""
        slots = tuple(
            replace(one, camera=moved.get(one.camera, one.camera), restored=one.camera in restored)
            for one in self.slots
        )
        return TrialLog(self.id, Path(self.path).name, self.blind_slot, slots=slots)


def load_policy(
    path: Path, rig: Rig, lockstep: bool = False, **runtime_options: Any
) -> LoadedPolicy:
    """Open a policy, check that it fits the rig, and warm it up.

    In `lockstep`, time stands still while it computes, so each chunk is waited for.
    """
    blind_slot = runtime_options.get("blind_slot")
    if is_foreign(path):
        return _load_foreign(path, rig, lockstep, blind_slot)
    manifest = read_manifest(path)
    cameras = slot_cameras(manifest.setup, rig)
    runtime = open_runtime(path, **runtime_options)
    step_s, period_s = runtime.warm_up(), rig.actions.spec.period_s
    kinds = (encoder.kind for encoder in manifest.encoders)
    named = zip(manifest.encoders, manifest.setup.camera_names, strict=True)
    views = (str(encoder.origin.get(MOVED_TO, name)) for encoder, name in named)
    slots = tuple(map(TrialSlot, cameras, views, kinds))
    loaded = LoadedPolicy(
        str(path.resolve()),
        runtime,
        cameras,
        manifest.id,
        blind_slot,
        slots=slots,
        trained_on=manifest.setup.camera_names,
        backend=runtime.backend,
    )
    if lockstep:
        return loaded
    if not manifest.decoder.chunk:
        # Some images are encoded in vain, for which a slow policy has no time.
        ahead = partial(_look_ahead, runtime, cameras) if step_s < period_s / 2 else None
        return replace(loaded, look_ahead=ahead)
    background = BackgroundInference(period_s)
    return replace(loaded, runtime=runtime.scheduled(background), close=background.close)


def _look_ahead(runtime: Runtime, cameras: list[str], camera: str, image: np.ndarray) -> None:
    if camera in cameras:
        runtime.look_ahead(cameras.index(camera), image)


def _load_foreign(path: Path, rig: Rig, lockstep: bool, blind_slot: int | None) -> LoadedPolicy:
    cameras, description = policy_cameras(path, rig), read_foreign(path)
    stills, trained_on = blind_stills(path, blind_slot), description.setup.camera_names
    runtime = ForeignRuntime(path, description, rig.actions.spec, 0 if lockstep else None, stills)
    return LoadedPolicy(
        str(path.resolve()),
        runtime,
        cameras,
        runtime.id,
        blind_slot,
        slots=tuple(map(TrialSlot, cameras, trained_on)),
        trained_on=trained_on,
        backend=runtime.backend,
        framings=dict(zip(cameras, description.cameras, strict=True)),
        obstacle=runtime.obstacle,
        close=runtime.close,
    )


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
