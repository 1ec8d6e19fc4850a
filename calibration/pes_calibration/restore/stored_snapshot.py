"""The snapshots that datasets and policies hold, and the choice of the one that was learnt."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from pes_calibration.drift.history import camera_moves
from pes_calibration.restore.snapshot import Snapshot
from pes_calibration.restore.snapshot_folder import read_snapshot, snapshot_files
from pes_models.config.manifest import read_manifest, snapshot_file
from pes_models.dataset.episode import Episode
from pes_models.dataset.folder import Dataset, open_dataset
from pes_models.dataset.snapshot_files import NewSnapshot, StoredSnapshot
from pes_models.dataset.stored_images import frames_of
from pes_models.errors import InputError
from pes_models.files.model_folder import MANIFEST_FILE, read_verified

# A stitch may rename a slot's camera, so its name is the manifest's business.
_SLOT_CAMERA = "camera"
_SLOT_FILES = ("snapshot.json", "camera/color.png", "camera/camera.yaml", "camera/depth.png")


def stored_snapshot(source: Path | Dataset) -> Snapshot | None:
    """What the cameras of a policy or a dataset saw, under their names there.

    A camera of which there is no snapshot is left out, and the others are then not `ordered`.
    """
    if isinstance(source, Path) and (source / MANIFEST_FILE).exists():
        return _joined(_of_policy(source))
    dataset = open_dataset(source) if isinstance(source, Path) else source
    episodes = list(dataset.by_source().values())
    return _joined({name: _learnt(episodes, name) for name in dataset.setup.camera_names})


def for_episode(snapshot: Snapshot | None) -> NewSnapshot | None:
    """A snapshot in the form that `Episode.snapshot` takes."""
    return NewSnapshot(snapshot_files(snapshot)) if snapshot else None


def for_slot(episodes: Sequence[Episode], camera: str) -> bytes | None:
    """The content of a policy's `snapshot_file`, for an encoder that learnt from these episodes."""
    if (snapshot := _learnt(episodes, camera)) is None:
        return None
    files = snapshot_files(replace(snapshot, cameras={_SLOT_CAMERA: snapshot.cameras[camera]}))
    return save({name: np.frombuffer(content, np.uint8) for name, content in files.items()})


def _of_policy(path: Path) -> dict[str, Snapshot | None]:
    manifest = read_manifest(path)
    slots: dict[str, Snapshot | None] = dict.fromkeys(manifest.setup.camera_names)
    for slot, camera in enumerate(slots, start=1):
        if (name := snapshot_file(slot)) in manifest.checksums:
            slots[camera] = _unpacked(read_verified(path, name, manifest.checksums), path / name)
    return slots


def _unpacked(content: bytes, file: Path) -> Snapshot:
    try:
        arrays = load(content)
        files = {name: arrays[name].tobytes() for name in _SLOT_FILES if name in arrays}
        with tempfile.TemporaryDirectory() as folder:
            NewSnapshot(files).write(Path(folder))
            return read_snapshot(Path(folder))
    except (SafetensorError, InputError) as error:
        raise InputError(f"{file} cannot be used: {error}") from error


def _joined(parts: dict[str, Snapshot | None]) -> Snapshot | None:
    """One snapshot, from one for each camera. The arm's state is kept if all agree on it."""
    found = {name: part for name, part in parts.items() if part}
    if not found:
        return None
    cameras = {name: next(iter(part.cameras.values())) for name, part in found.items()}
    ordered, first = len(found) == len(parts), next(iter(found.values()))
    if len({_arm_state(part) for part in found.values()}) > 1:
        return Snapshot(cameras, ordered)
    return Snapshot(cameras, ordered, first.tool_pose, first.gripper_width_m)


def _arm_state(snapshot: Snapshot) -> tuple[float | None, ...]:
    pose = snapshot.tool_pose.as_array().round(6) if snapshot.tool_pose else ()
    return (*pose, snapshot.gripper_width_m)


def _learnt(episodes: Sequence[Episode], camera: str) -> Snapshot | None:
    """A snapshot of just `camera`, from the place in which it stood longest."""
    named = {episode.snapshot for episode in episodes}
    if named <= {None}:
        return None
    # Episodes that share a snapshot were drawn by one simulated camera.
    if len(named) > 1:
        episodes = _most_usual_first(_longest_stay(episodes, camera))
    return next(readable_snapshots(episodes, camera), None)


def readable_snapshots(episodes: Sequence[Episode], camera: str) -> Iterator[Snapshot]:
    """The episodes' sound snapshots of that camera, those with depth first."""
    named = dict.fromkeys(episode.snapshot for episode in episodes)
    stored = [one for one in named if isinstance(one, StoredSnapshot)]
    for one in sorted(stored, key=lambda one: -len(list(one.folder.glob("*/depth.png")))):
        with suppress(InputError):
            if one.is_sound() and camera in (snapshot := read_snapshot(one.folder)).cameras:
                yield replace(snapshot, cameras={camera: snapshot.cameras[camera]})


def _longest_stay(episodes: Sequence[Episode], camera: str) -> Sequence[Episode]:
    """The longest run of episodes in which the camera did not move. Of equal ones, the last."""
    starts = [0, *(move.after for move in camera_moves(episodes, [camera])), len(episodes)]
    return max(reversed([episodes[start:end] for start, end in pairwise(starts)]), key=len)


def _most_usual_first(episodes: Sequence[Episode]) -> list[Episode]:
    """Ordered by how usual their start looks, so that a hand or a stray arm comes last."""
    cameras = episodes[0].setup.camera_names
    starts = np.array(
        [
            np.concatenate([next(frames_of(one, name))[::4, ::4].ravel() for name in cameras])
            for one in episodes
        ]
    )
    oddness = np.abs(starts - np.median(starts, axis=0)).mean(axis=1)
    return [episodes[index] for index in np.argsort(oddness, kind="stable")]
