"""An episode's images and full frames, which stay in its file until they are used."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from pes_models.dataset.episode import Episode
from pes_models.dataset.verified_arrays import (
    array_checksum,
    digest_for,
    open_episode_file,
    read_array,
    require_checksum,
)
from pes_models.files.hdf5_file import declared_array, member

BLOCK_FRAMES = 16


class StoredImages(Mapping[str, np.ndarray]):
    """An episode's images, read and verified at each access so that they never pile up."""

    def __init__(self, path: Path, checksums: dict[str, str]) -> None:
        self.path = path
        self.checksums = checksums

    def __getitem__(self, camera: str) -> np.ndarray:
        checksum = self.checksums[camera]
        with self._stored(camera) as (name, array):
            return read_array(array, name, checksum)

    def frames(self, camera: str) -> Iterator[np.ndarray]:
        with self._stored(camera) as (name, array):
            digest = digest_for(array)
            for start in range(0, len(array), BLOCK_FRAMES):
                block = array[start : start + BLOCK_FRAMES]
                digest.update(block.data)
                yield from block
            require_checksum(digest.hexdigest(), self.checksums[camera], name)

    def excerpt(self, camera: str, start: int, stop: int) -> np.ndarray:
        """Some steps' images, to look at. A checksum covers all, so these are not verified."""
        with self._stored(camera) as (_, array):
            return array[start:stop]

    @contextmanager
    def _stored(self, camera: str) -> Iterator[tuple[str, h5py.Dataset]]:
        name = f"images/{list(self.checksums).index(camera)}"
        with open_episode_file(self.path) as file:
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
            require_checksum(digest.hexdigest(), self.checksum, self.group)

    def excerpt(self, start: int, stop: int) -> list[bytes]:
        """Some steps' frames, unverified, to look at. The first is never an empty repeat."""
        with self._stored() as (sizes, data):
            ends = np.cumsum(sizes, dtype=np.int64)
            first = np.flatnonzero(sizes[: start + 1]).max(initial=0)
            steps = (first, *range(start + 1, min(stop, self.steps)))
            return [data[ends[step] - sizes[step] : ends[step]].tobytes() for step in steps]

    @contextmanager
    def _stored(self) -> Iterator[tuple[np.ndarray, h5py.Dataset]]:
        with open_episode_file(self.path) as file:
            sizes = declared_array(file, f"{self.group}/sizes", str(self.path))[()]
            data = jpeg_array(file, self.group, self.path)
            if sizes.shape != (self.steps,) or sizes.dtype != np.uint32 or sizes.sum() != len(data):
                raise ValueError(f"'{self.group}' does not hold a frame for each step")
            yield sizes, data


def jpeg_array(file: h5py.File, group: str, path: Path) -> h5py.Dataset:
    array = member(file, f"{group}/jpeg", str(path))
    if not isinstance(array, h5py.Dataset) or (array.ndim, array.dtype) != (1, np.uint8):
        raise ValueError(f"'{group}/jpeg' is not an array of bytes")
    return array


def verify_full_frames(episode: Episode) -> None:
    """Read a stored episode's full frames without decoding them, which refuses damaged ones."""
    for frames in episode.full_frames.values():
        for _ in frames.jpegs:
            pass


def frames_of(episode: Episode, camera: str) -> Iterator[np.ndarray]:
    """One camera's images one at a time. Stored ones are verified after the last."""
    images = episode.images
    return images.frames(camera) if isinstance(images, StoredImages) else iter(images[camera])


def images_checksum(episode: Episode, camera: str) -> str:
    """A hash of one camera's images, which tells two views apart whatever their names."""
    if isinstance(episode.images, StoredImages):
        return episode.images.checksums[camera]
    return array_checksum(episode.images[camera])


def view_ids(episodes: Iterable[Episode], camera: str) -> dict[str, str]:
    """The start of each episode's `images_checksum`, by its source's id."""
    return {episode.source_id: images_checksum(episode, camera)[:16] for episode in episodes}
