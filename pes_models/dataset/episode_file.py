"""An episode as one HDF5 file. docs/formats.md describes the layout."""

import hashlib
import io
import json
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from pydantic import TypeAdapter

from pes_models.dataset.episode import Episode, ReplayLog, Setup, TrialLog
from pes_models.dataset.full_frames import FullFrames
from pes_models.dataset.snapshot_files import StoredSnapshot
from pes_models.errors import InputError
from pes_models.files.hdf5_file import declared_array, member
from pes_models.files.json_file import parse_json, require_json_size
from pes_models.files.lfs import require_fetched
from pes_models.files.limits import require_array, require_bytes, require_episode, require_frame
from pes_models.files.output import Output
from pes_models.files.output_kinds import EPISODE
from pes_models.files.storage import require_version

FORMAT_VERSION = 1
_STEP_FIELDS = ("stamps_s", "pose", "gripper_width_m", "target", "action")
_REPLAY_FIELDS = ("source_step", "position_error_m", "rotation_error_rad")
_BLOCK_FRAMES = 16
_SPARE_BYTES = 1 << 16
_SETUP = TypeAdapter(Setup)
_MOVED = TypeAdapter(dict[str, str])
_TRIAL: TypeAdapter[TrialLog | None] = TypeAdapter(TrialLog | None)


class StoredImages(Mapping[str, np.ndarray]):
    """An episode's images, read and verified at each access so that they never pile up."""

    def __init__(self, path: Path, checksums: dict[str, str]) -> None:
        self.path = path
        self.checksums = checksums

    def __getitem__(self, camera: str) -> np.ndarray:
        checksum = self.checksums[camera]
        with self._stored(camera) as (name, array):
            return _read_array(array, name, checksum)

    def frames(self, camera: str) -> Iterator[np.ndarray]:
        with self._stored(camera) as (name, array):
            digest = _digest_for(array)
            for start in range(0, len(array), _BLOCK_FRAMES):
                block = array[start : start + _BLOCK_FRAMES]
                digest.update(block.data)
                yield from block
            _require_checksum(digest.hexdigest(), self.checksums[camera], name)

    def excerpt(self, camera: str, start: int, stop: int) -> np.ndarray:
        """Some steps' images, to look at. A checksum covers all, so these are not verified."""
        with self._stored(camera) as (_, array):
            return array[start:stop]

    @contextmanager
    def _stored(self, camera: str) -> Iterator[tuple[str, h5py.Dataset]]:
        name = f"images/{list(self.checksums).index(camera)}"
        with _open(self.path) as file:
            yield name, declared_array(file, name, str(self.path))

    def __contains__(self, camera: object) -> bool:
        return camera in self.checksums

    def __iter__(self) -> Iterator[str]:
        return iter(self.checksums)

    def __len__(self) -> int:
        return len(self.checksums)


@dataclass(frozen=True)
class StoredJpegs:
    """One camera's full frames, read one at a time and verified after the last."""

    path: Path
    group: str
    steps: int
    checksum: str

    def __iter__(self) -> Iterator[bytes]:
        with self._stored() as (sizes, data):
            digest, start = hashlib.sha256(), 0
            for size in sizes.tolist():
                jpeg = data[start : start + size].tobytes()
                digest.update(jpeg)
                start += size
                yield jpeg
            digest.update(sizes.data)
            _require_checksum(digest.hexdigest(), self.checksum, self.group)

    def excerpt(self, start: int, stop: int) -> list[bytes]:
        """Some steps' frames, unverified, to look at. The first is never an empty repeat."""
        with self._stored() as (sizes, data):
            ends = np.cumsum(sizes, dtype=np.int64)
            first = np.flatnonzero(sizes[: start + 1]).max(initial=0)
            steps = (first, *range(start + 1, min(stop, self.steps)))
            return [data[ends[step] - sizes[step] : ends[step]].tobytes() for step in steps]

    @contextmanager
    def _stored(self) -> Iterator[tuple[np.ndarray, h5py.Dataset]]:
        with _open(self.path) as file:
            sizes = declared_array(file, f"{self.group}/sizes", str(self.path))[()]
            data = _jpeg_array(file, self.group, self.path)
            if sizes.shape != (self.steps,) or sizes.dtype != np.uint32 or sizes.sum() != len(data):
                raise ValueError(f"'{self.group}' does not hold a frame for each step")
            yield sizes, data


@dataclass(frozen=True)
class _FramesHeader:
    width: int
    height: int
    lens: dict[str, Any] | None
    checksum: str


_FRAMES = TypeAdapter(dict[int, _FramesHeader])


def verify_full_frames(episode: Episode) -> None:
    """Read a stored episode's full frames without decoding them, which refuses damaged ones."""
    for frames in episode.full_frames.values():
        for _ in frames.jpegs:
            pass


def frames_of(episode: Episode, camera: str) -> Iterator[np.ndarray]:
    """One camera's images one at a time. Stored ones are verified after the last."""
    images = episode.images
    return images.frames(camera) if isinstance(images, StoredImages) else iter(images[camera])


def array_checksum(values: np.ndarray) -> str:
    digest = _digest_for(values)
    digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()


def images_checksum(episode: Episode, camera: str) -> str:
    """A hash of one camera's images, which tells two views apart whatever their names."""
    if isinstance(episode.images, StoredImages):
        return episode.images.checksums[camera]
    return array_checksum(episode.images[camera])


def view_ids(episodes: Iterable[Episode], camera: str) -> dict[str, str]:
    """The start of each episode's `images_checksum`, by its source's id."""
    return {episode.source_id: images_checksum(episode, camera)[:16] for episode in episodes}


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
    with _open(copy) as file:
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
    with _open(path) as file:
        header = _read_header(file, path)
        checksums = header["checksums"]
        setup = _SETUP.validate_python(header["setup"])
        declared = {name: declared_array(file, name, str(path)) for name in checksums}
        full = _FRAMES.validate_python(header.get("full_frames", {}))
        jpeg_bytes = sum(len(_jpeg_array(file, f"full_frames/{at}", path)) for at in full)
        _require_within_limits(setup, declared, jpeg_bytes, str(path))
        arrays: dict[str, Any] = {
            name: _read_array(array, name, checksums[name])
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
    for first in range(0, len(jpegs), _BLOCK_FRAMES):
        block = np.frombuffer(b"".join(jpegs[first : first + _BLOCK_FRAMES]), np.uint8)
        data[start : start + len(block)] = block
        start += len(block)


def _stored_frames(path: Path, index: int, steps: int, header: _FramesHeader) -> FullFrames:
    group = f"full_frames/{index}"
    require_frame(header.height, header.width, f"{path}, '{group}'")
    jpegs = StoredJpegs(path, group, steps, header.checksum)
    return FullFrames(header.width, header.height, jpegs, header.lens)


def _jpeg_array(file: h5py.File, group: str, path: Path) -> h5py.Dataset:
    array = member(file, f"{group}/jpeg", str(path))
    if not isinstance(array, h5py.Dataset) or (array.ndim, array.dtype) != (1, np.uint8):
        raise ValueError(f"'{group}/jpeg' is not an array of bytes")
    return array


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


@contextmanager
def _open(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        require_fetched(path)
        if not os.path.lexists(path):
            raise InputError(
                f"The episode file {path} is not there. If it was set aside meanwhile, start again."
            ) from error
        raise InputError(
            f"The episode file {path} is damaged, truncated or edited ({error}). "
            f"Restore it from a copy, or set it aside with `pes remove {shlex.quote(str(path))}`."
        ) from error


def _read_header(file: h5py.File, path: Path) -> dict[str, Any]:
    version = file.attrs.get("format_version")
    require_version(None if version is None else int(version), FORMAT_VERSION, path)
    declared = declared_array(file, "header", str(path))
    require_json_size(declared.nbytes, f"{path}, 'header'")
    header = np.asarray(declared[()]).tobytes()
    if hashlib.sha256(header).hexdigest() != file.attrs["header_sha256"]:
        raise ValueError("the header does not match its checksum")
    return parse_json(header)


def _read_array(array: h5py.Dataset, name: str, checksum: str) -> np.ndarray:
    values = array[()]
    _require_checksum(array_checksum(values), checksum, name)
    return values


def _digest_for(values: np.ndarray | h5py.Dataset) -> Any:
    return hashlib.sha256(f"{values.dtype.str}{values.shape}".encode())


def _require_checksum(found: str, stated: str, name: str) -> None:
    if found != stated:
        raise ValueError(f"'{name}' does not match its checksum")


def _group(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, Any]:
    return {
        name.removeprefix(prefix): values
        for name, values in arrays.items()
        if name.startswith(prefix)
    }
