"""A dataset with another crop or size than it was recorded with. Its files stay as they are."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Integral

import numpy as np

from pes_models.dataset.episode import Episode
from pes_models.dataset.folder import Dataset, require_same_setup
from pes_models.dataset.stored_images import StoredImages, StoredJpegs
from pes_models.errors import InputError, require_choice
from pes_models.files.limits import require_episode, require_input_size
from pes_models.files.staging import replace_file
from pes_models.files.storage import cache_folder
from pes_models.robot.preprocess import Camera

Crops = Sequence[int] | Mapping[str, Sequence[int]]
"""(x, y, width, height) in the full frames' pixels: one for all cameras, or some by name."""


def asked_framing(
    cameras: Sequence[Camera], crop: Crops | None, size: int | None
) -> tuple[Camera, ...]:
    """The cameras as the options `--crop` and `--size` change them."""
    by_name = {camera.name: camera for camera in cameras}
    crops = crop if isinstance(crop, Mapping) else dict.fromkeys(by_name, crop) if crop else {}
    for name, region in crops.items():
        whole = len(region) == 4 and all(isinstance(one, Integral) for one in region)
        if not whole or min(region[:2]) < 0 or min(region[2:]) < 1:
            raise InputError(
                f"{list(region)} is no crop. Give x, y, width and height in pixels, such as "
                "80,0,480,480."
            )
        x, y, width, height = map(int, region)
        camera = by_name[require_choice("camera", name, by_name)]
        by_name[name] = replace(camera, crop=(x, y, width, height))
    if size is not None:
        require_input_size(size, "--size")
    return tuple(replace(camera, size=size or camera.size) for camera in by_name.values())


def joined(datasets: Sequence[Dataset], crop: Crops | None, size: int | None) -> Dataset:
    """The episodes of all, under the first one's path, if `crop` and `size` make them one set-up.

    A policy's trials have the crop and size that its training chose, and its demonstrations not.
    """
    first, *others = datasets
    setups = [
        replace(one.setup, cameras=asked_framing(one.setup.cameras, crop, size)) for one in datasets
    ]
    for other, setup in zip(others, setups[1:], strict=True):
        require_same_setup(setups[0], setup, str(first.path), str(other.path))
    return Dataset(first.path, tuple(episode for one in datasets for episode in one.episodes))


def reframed(dataset: Dataset, cameras: Sequence[Camera], cached: bool = True) -> Dataset:
    """The dataset as it would be, had `cameras` stood for those of their names.

    The images are made when they are used. Decoding is slow, so by default they are `cached`.
    """
    wanted = {camera.name: camera for camera in cameras}
    setup = replace(
        dataset.setup, cameras=tuple(wanted.get(one.name, one) for one in dataset.setup.cameras)
    )
    # Datasets that were joined may differ in their framing.
    recorded = dict.fromkeys(episode.setup for episode in dataset.episodes)
    if recorded.keys() == {setup}:
        return dataset
    for own in recorded:
        alike = [one for one in dataset.by_source().values() if one.setup == own]
        for old, new in zip(own.cameras, setup.cameras, strict=True):
            _require_possible(dataset, alike, old, new)
    changes = zip(dataset.setup.cameras, setup.cameras, strict=True)
    guides = {f"first_frame_{at}" for at, (a, b) in enumerate(changes, 1) if a.crop != b.crop}
    episodes = (
        replace(
            episode,
            setup=setup,
            images=_ReframedImages(dataset, episode, setup.cameras, cached),
            extras={name: one for name, one in episode.extras.items() if name not in guides},
        )
        for episode in dataset.episodes
    )
    return Dataset(dataset.path, tuple(episodes))


def _require_possible(
    dataset: Dataset, episodes: Sequence[Episode], old: Camera, new: Camera
) -> None:
    if old == new:
        return
    require_episode(max(map(len, episodes), default=1), [new.size], str(dataset.path))
    kept = [one.full_frames[old.name] for one in episodes if old.name in one.full_frames]
    if len(kept) < len(episodes) and (new.crop != old.crop or new.size > old.size):
        lacking = next(one for one in episodes if old.name not in one.full_frames)
        assert isinstance(lacking.images, StoredImages)
        which = f" in {len(episodes) - len(kept)} episodes, such as {lacking.images.path.name}"
        wish = "another crop" if new.crop != old.crop else f"{new.size} pixels"
        raise InputError(
            f"{dataset.path} has only {old.size}-pixel images of camera '{old.name}'"
            f"{which if kept else ''}, so it cannot give {wish}. That needs full frames, which "
            "recording, replaying on a robot and importing keep, but `pes collect` does not."
        )
    sizes = sorted({(frames.height, frames.width) for frames in kept})
    if len(sizes) > 1 and new.crop != old.crop:
        raise InputError(
            f"Camera '{old.name}' has frames of {' and '.join(f'{w}x{h}' for h, w in sizes)} in "
            f"{dataset.path}, so no one crop suits them. Keep each size in a dataset of its own."
        )
    for height, width in sizes:
        new.region(height, width)


class _ReframedImages(StoredImages):
    """A changed camera's checksum is that of its source and its framing."""

    def __init__(
        self, dataset: Dataset, episode: Episode, cameras: Sequence[Camera], cached: bool
    ) -> None:
        assert isinstance(episode.images, StoredImages)
        super().__init__(episode.images.path, dict(episode.images.checksums))
        self._dataset, self._episode, self._recorded = dataset, episode, episode.images
        self._cached = cached
        pairs = zip(episode.setup.cameras, cameras, strict=True)
        self._changes = {old.name: (old, new) for old, new in pairs if old != new}
        for name, (_, new) in self._changes.items():
            jpegs = episode.full_frames[name].jpegs if name in episode.full_frames else None
            source = jpegs.checksum if isinstance(jpegs, StoredJpegs) else self.checksums[name]
            framing = f"{source} {new.size} {new.crop}"
            self.checksums[name] = hashlib.sha256(framing.encode()).hexdigest()

    def __getitem__(self, camera: str) -> np.ndarray:
        if camera not in self._changes:
            return self._recorded[camera]
        old, new = self._changes[camera]
        _require_possible(self._dataset, [self._episode], old, new)
        if camera not in self._episode.full_frames:
            return np.stack([*map(replace(new, crop=None).prepare, self._recorded[camera])])
        return self._from_full_frames(new)

    def frames(self, camera: str) -> Iterator[np.ndarray]:
        return iter(self[camera]) if camera in self._changes else self._recorded.frames(camera)

    def _from_full_frames(self, camera: Camera) -> np.ndarray:
        images = np.empty((len(self._episode), camera.size, camera.size, 3), np.uint8)
        file = cache_folder("frames") / f"{self.checksums[camera.name][:32]}.raw"
        with suppress(OSError), file.open("rb") as cached:
            if cached.readinto(images.data) == images.nbytes:
                return images
        for step, frame in enumerate(self._episode.full_frames[camera.name]):
            images[step] = camera.prepare(frame)
        if self._cached:
            # Without room in the cache, they are only decoded more often.
            with suppress(OSError):
                replace_file(file, images.data)
        return images
