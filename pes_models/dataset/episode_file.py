"""An episode as one HDF5 file. docs/formats.md describes the layout."""

import hashlib
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from pydantic import TypeAdapter

from pes_models.dataset.episode import Episode, ReplayLog, Setup, TrialLog
from pes_models.dataset.full_frames import FullFrames
from pes_models.dataset.snapshot_files import StoredSnapshot
from pes_models.dataset.stored_images import BLOCK_FRAMES, StoredImages, StoredJpegs, jpeg_array
from pes_models.dataset.verified_arrays import (
    array_checksum,
    open_episode_file,
    read_array,
)
from pes_models.errors import InputError
from pes_models.files.hdf5_file import declared_array
from pes_models.files.json_file import parse_json, require_json_size
from pes_models.files.limits import require_array, require_bytes, require_episode, require_frame
from pes_models.files.output import Output
from pes_models.files.output_kinds import EPISODE
from pes_models.files.storage import require_version

FORMAT_VERSION = 1
_STEP_FIELDS = ("stamps_s", "pose", "gripper_width_m", "target", "action")
_REPLAY_FIELDS = ("source_step", "position_error_m", "rotation_error_rad")
_SPARE_BYTES = 1 << 16
_SETUP = TypeAdapter(Setup)
_MOVED = TypeAdapter(dict[str, str])
_TRIAL: TypeAdapter[TrialLog | None] = TypeAdapter(TrialLog | None)


@dataclass(frozen=True)
class _FramesHeader:
    width: int
    height: int
    lens: dict[str, Any] | None
    checksum: str


_FRAMES = TypeAdapter(dict[int, _FramesHeader])


def write_episode(episode: Episode, path: Path, force: bool = False) -> None:
    Output(path, EPISODE, force).write(episode_bytes(episode))


def episode_bytes(episode: Episode) -> memoryview:
    """The content of the episode's file."""
    episode.validate()
    episode.require_metres()
    arrays = {name: getattr(episode, name) for name in _STEP_FIELDS}
    arrays |= {f"extras/{name}": values for name, values in episode.extras.items()}
    for index, name in enumerate(episode.setup.camera_names):
        arrays[f"images/{index}"] = episode.images[name]
    replay = episode.replay
    if replay:
        arrays |= {f"replay/{name}": getattr(replay, name) for name in _REPLAY_FIELDS}
    cameras = enumerate(episode.setup.camera_names)
    full = {at: episode.full_frames[name] for at, name in cameras if name in episode.full_frames}
    jpegs = {at: list(frames.jpegs) for at, frames in full.items()}
    if any(len(one) != len(episode) for one in jpegs.values()):
        raise InputError(f"Episode {episode.id} does not have a full frame for each step.")
    described = {at: _frames_header(frames, jpegs[at]) for at, frames in full.items()}
    header = json.dumps(
        {
            "id": episode.id,
            "setup": _SETUP.dump_python(episode.setup, mode="json"),
            "success": None if episode.success is None else bool(episode.success),
            "scene": episode.scene,
            "replay": replay and {"source_id": replay.source_id, "failure": replay.failure},
            "trial": _TRIAL.dump_python(episode.trial),
            "checksums": {name: array_checksum(values) for name, values in arrays.items()},
        }
        | ({"moved": dict(episode.moved)} if episode.moved else {})
        | ({"snapshot": episode.snapshot.id} if episode.snapshot else {})
        | ({"full_frames": _FRAMES.dump_python(described, mode="json")} if full else {})
    )
    jpeg_bytes = sum(len(jpeg) for one in jpegs.values() for jpeg in one)
    _require_within_limits(episode.setup, arrays, jpeg_bytes, f"Episode {episode.id}")
    require_json_size(len(header), f"Episode {episode.id}, 'header'")
    # HDF5 copes badly with a full disk, so the file is built in memory and written in one piece.
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["header_sha256"] = hashlib.sha256(header.encode()).hexdigest()
        file["header"] = np.bytes_(header)
        for name, values in arrays.items():
            if name.startswith("images/"):
                chunks = (1, *values.shape[1:])
                file.create_dataset(name, data=values, chunks=chunks, compression="lzf")
            else:
                file[name] = values
        for at, one in jpegs.items():
            _write_jpegs(file.create_group(f"full_frames/{at}"), one)
    return content.getbuffer()


def write_success(copy: Path, success: bool | None) -> None:
    """Change the label in place, in a copy that nobody else has. All else keeps its bytes."""
    with open_episode_file(copy) as file:
        header = json.dumps(_read_header(file, copy) | {"success": success})
    require_json_size(len(header), f"{copy}, 'header'")
    # The room is taken first, so that HDF5 never meets a full disk. It gives back what is left.
    with copy.open("ab") as raw:
        raw.write(bytes(len(header) + _SPARE_BYTES))
    with h5py.File(copy, "r+", locking=False) as file:
        # `modify` keeps it near the file's start, by which `--force` recognises an episode.
        file.attrs.modify("header_sha256", hashlib.sha256(header.encode()).hexdigest())
        del file["header"]
        file["header"] = np.bytes_(header)


def read_episode(path: Path) -> Episode:
    """Read and verify all but the images, which are verified when they are used."""
    with open_episode_file(path) as file:
        header = _read_header(file, path)
        checksums = header["checksums"]
        setup = _SETUP.validate_python(header["setup"])
        declared = {name: declared_array(file, name, str(path)) for name in checksums}
        full = _FRAMES.validate_python(header.get("full_frames", {}))
        jpeg_bytes = sum(len(jpeg_array(file, f"full_frames/{at}", path)) for at in full)
        _require_within_limits(setup, declared, jpeg_bytes, str(path))
        arrays: dict[str, Any] = {
            name: read_array(array, name, checksums[name])
            for name, array in declared.items()
            if not name.startswith("images/")
        }
        cameras = enumerate(setup.camera_names)
        images = {name: checksums[f"images/{index}"] for index, name in cameras}
        replay, snapshot = header["replay"], header.get("snapshot")
        return Episode(
            id=header["id"],
            setup=setup,
            images=StoredImages(path, images),
            success=header["success"],
            scene=header["scene"],
            moved=_MOVED.validate_python(header.get("moved", {})),
            replay=replay and ReplayLog(**replay, **_group(arrays, "replay/")),
            trial=_TRIAL.validate_python(header.get("trial")),
            snapshot=StoredSnapshot(path.parent, snapshot) if snapshot else None,
            full_frames={
                name: _stored_frames(path, at, len(arrays["stamps_s"]), full[at])
                for at, name in enumerate(setup.camera_names)
                if at in full
            },
            extras=_group(arrays, "extras/"),
            **{name: arrays[name] for name in _STEP_FIELDS},
        )


def _frames_header(frames: FullFrames, jpegs: Sequence[bytes]) -> _FramesHeader:
    digest = hashlib.sha256()
    for jpeg in jpegs:
        digest.update(jpeg)
    digest.update(_sizes(jpegs).data)
    lens = None if frames.lens is None else dict(frames.lens)
    return _FramesHeader(frames.width, frames.height, lens, digest.hexdigest())


def _sizes(jpegs: Sequence[bytes]) -> np.ndarray:
    return np.array([*map(len, jpegs)], "<u4")


def _write_jpegs(group: h5py.Group, jpegs: Sequence[bytes]) -> None:
    """A few at a time, so that they are not in memory once more."""
    group["sizes"] = _sizes(jpegs)
    data, start = group.create_dataset("jpeg", (sum(map(len, jpegs)),), np.uint8), 0
    for first in range(0, len(jpegs), BLOCK_FRAMES):
        block = np.frombuffer(b"".join(jpegs[first : first + BLOCK_FRAMES]), np.uint8)
        data[start : start + len(block)] = block
        start += len(block)


def _stored_frames(path: Path, index: int, steps: int, header: _FramesHeader) -> FullFrames:
    group = f"full_frames/{index}"
    require_frame(header.height, header.width, f"{path}, '{group}'")
    jpegs = StoredJpegs(path, group, steps, header.checksum)
    return FullFrames(header.width, header.height, jpegs, header.lens)


def _require_within_limits(
    setup: Setup, arrays: Mapping[str, Any], jpeg_bytes: int, where: str
) -> None:
    """Writing checks this too, so that no file is made that would be refused later."""
    require_episode(len(arrays["stamps_s"]), (camera.size for camera in setup.cameras), where)
    sizes = (
        require_array(array.shape, array.dtype.itemsize, f"{where}, '{name}'")
        for name, array in arrays.items()
    )
    require_bytes(sum(sizes) + jpeg_bytes, where)


def _read_header(file: h5py.File, path: Path) -> dict[str, Any]:
    version = file.attrs.get("format_version")
    require_version(None if version is None else int(version), FORMAT_VERSION, path)
    declared = declared_array(file, "header", str(path))
    require_json_size(declared.nbytes, f"{path}, 'header'")
    header = np.asarray(declared[()]).tobytes()
    if hashlib.sha256(header).hexdigest() != file.attrs["header_sha256"]:
        raise ValueError("the header does not match its checksum")
    return parse_json(header)


def _group(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, Any]:
    return {
        name.removeprefix(prefix): values
        for name, values in arrays.items()
        if name.startswith(prefix)
    }
