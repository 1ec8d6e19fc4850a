"""An episode as one HDF5 file. docs/formats.md describes the layout."""

import hashlib
import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from pydantic import TypeAdapter

from pes_models.episode import Episode, ReplayLog, Setup
from pes_models.errors import InputError
from pes_models.storage import atomic_output, require_version

FORMAT_VERSION = 1
_STEP_FIELDS = ("stamps_s", "pose", "gripper_width_m", "target", "action")
_REPLAY_FIELDS = ("source_step", "position_error_m", "rotation_error_rad")
_SETUP = TypeAdapter(Setup)


class StoredImages(Mapping[str, np.ndarray]):
    """An episode's images, read and verified at each access so that they never pile up."""

    def __init__(self, path: Path, checksums: dict[str, str]) -> None:
        self.path = path
        self.checksums = checksums

    def __getitem__(self, camera: str) -> np.ndarray:
        checksum = self.checksums[camera]
        with _open(self.path) as file:
            return _read_array(file, f"images/{list(self.checksums).index(camera)}", checksum)

    def __contains__(self, camera: object) -> bool:
        return camera in self.checksums

    def __iter__(self) -> Iterator[str]:
        return iter(self.checksums)

    def __len__(self) -> int:
        return len(self.checksums)


def array_checksum(values: np.ndarray) -> str:
    digest = hashlib.sha256(f"{values.dtype.str}{values.shape}".encode())
    digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()


def write_episode(episode: Episode, path: Path, force: bool = False) -> None:
    episode.validate()
    arrays = {name: getattr(episode, name) for name in _STEP_FIELDS}
    arrays |= {f"extras/{name}": values for name, values in episode.extras.items()}
    for index, name in enumerate(episode.setup.camera_names):
        arrays[f"images/{index}"] = episode.images[name]
    replay = episode.replay
    if replay:
        arrays |= {f"replay/{name}": getattr(replay, name) for name in _REPLAY_FIELDS}
    header = json.dumps(
        {
            "id": episode.id,
            "setup": _SETUP.dump_python(episode.setup, mode="json"),
            "success": None if episode.success is None else bool(episode.success),
            "scene": episode.scene,
            "replay": replay and {"source_id": replay.source_id, "failure": replay.failure},
            "checksums": {name: array_checksum(values) for name, values in arrays.items()},
        }
    )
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
    with atomic_output(path, force) as temporary:
        temporary.write_bytes(content.getbuffer())


def read_episode(path: Path) -> Episode:
    """Read and verify all but the images, which are verified when they are used."""
    with _open(path) as file:
        header = _read_header(file, path)
        checksums = header["checksums"]
        arrays: dict[str, Any] = {
            name: _read_array(file, name, checksum)
            for name, checksum in checksums.items()
            if not name.startswith("images/")
        }
        setup = _SETUP.validate_python(header["setup"])
    images = {name: checksums[f"images/{index}"] for index, name in enumerate(setup.camera_names)}
    replay = header["replay"]
    return Episode(
        id=header["id"],
        setup=setup,
        images=StoredImages(path, images),
        success=header["success"],
        scene=header["scene"],
        replay=replay and ReplayLog(**replay, **_group(arrays, "replay/")),
        extras=_group(arrays, "extras/"),
        **{name: arrays[name] for name in _STEP_FIELDS},
    )


@contextmanager
def _open(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"The episode file {path} is damaged, truncated or edited ({error}). "
            "Restore it from a copy, or move it out of the dataset."
        ) from error


def _read_header(file: h5py.File, path: Path) -> dict[str, Any]:
    version = file.attrs.get("format_version")
    require_version(None if version is None else int(version), FORMAT_VERSION, path)
    header = bytes(file["header"][()])
    if hashlib.sha256(header).hexdigest() != file.attrs["header_sha256"]:
        raise ValueError("the header does not match its checksum")
    return json.loads(header)


def _read_array(file: h5py.File, name: str, checksum: str) -> np.ndarray:
    values = file[name][()]
    if array_checksum(values) != checksum:
        raise ValueError(f"'{name}' does not match its checksum")
    return values


def _group(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, Any]:
    return {
        name.removeprefix(prefix): values
        for name, values in arrays.items()
        if name.startswith(prefix)
    }
