"""Random access to one camera's frames, or to a frozen trunk's features of them.

Each episode's frames are one raw file in the cache folder. Its name is a hash of the images and of
the trunk's weights, so it can never be stale, and any dataset that holds the episode shares it.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pes_models.augment.appearance import Augmentation
from pes_models.augment.scenery import Scenery, restyled_steps
from pes_models.augment.translation import (
    keypoint_translations,
    random_translations,
    translate_images,
)
from pes_models.dataset.episode import Episode
from pes_models.dataset.stored_images import images_checksum
from pes_models.dataset.verified_arrays import array_checksum
from pes_models.files.staging import replace_file
from pes_models.files.storage import cache_folder
from pes_models.networks.devices import fast_dtype
from pes_models.networks.trunk import Trunk
from pes_models.progress import Progress, silent
from pes_models.robot.preprocess import Camera

LAYOUT_VERSION = 1
MAPPED_BYTES = 1536 * 2**20
"""For all cameras together. Mapped pages count as resident, so further files are read instead."""


class FeatureExtractor:
    """A frozen trunk at its fastest: uint8 (T, size, size, 3) to bfloat16 (T, cells, channels)."""

    def __init__(self, trunk: Trunk, device: torch.device) -> None:
        self.device = device
        dtype = fast_dtype(device)
        self.trunk = trunk.folded(dtype).to(device)
        # Small batches stay in a CPU's cache.
        self.batch = 256 if device.type == "cuda" else 8
        weights = [array_checksum(values.cpu().numpy()) for values in trunk.state_dict().values()]
        live = "" if trunk.statistics == "stored" else trunk.statistics
        self.key = hashlib.sha256(f"{weights}{dtype}{live}".encode()).hexdigest()

    @torch.inference_mode()
    def __call__(self, images: np.ndarray) -> Tensor:
        batches = torch.from_numpy(images).split(self.batch)
        return torch.cat([self.trunk(part.to(self.device)).bfloat16().cpu() for part in batches])


@dataclass(frozen=True)
class Preparation:
    """What is done to the frames before they are cached.

    Attributes:
        extractor: Without one, images are cached.
        translated: Whether each frame is moved by a few pixels of its own.
        augmentation: It gives each frame a look of its own, and `Scenery` every other one.
        copy: Another number gives other looks and translations.
        whole_episodes: Whether `Scenery` restyles every other episode, and not every other step.
    """

    extractor: FeatureExtractor | None = None
    translated: bool = False
    augmentation: Augmentation | Scenery | None = None
    copy: int = 0
    whole_episodes: bool = False


class FrameCache:
    """One camera's prepared frames, numbered through all episodes."""

    def __init__(
        self,
        episodes: Sequence[Episode],
        camera: Camera,
        preparation: Preparation,
        progress: Progress = silent,
        mapped_bytes: int = MAPPED_BYTES,
    ) -> None:
        extractor, augmentation = preparation.extractor, preparation.augmentation
        self.shape: tuple[int, ...] = (camera.size, camera.size, 3)
        self.dtype = torch.uint8
        if extractor:
            self.shape = (extractor.trunk.side(camera.size) ** 2, extractor.trunk.channels)
            self.dtype = torch.bfloat16
        self._frame_bytes = math.prod(self.shape) * self.dtype.itemsize
        self._starts = np.cumsum([0, *map(len, episodes)])
        self.paths: list[Path] = []
        self._maps: list[np.ndarray | None] = []
        pixels = []
        stage = f"Preparing {camera.name}" + (f" ({augmentation.kind})" if augmentation else "")
        masks = restyled_steps(episodes, preparation.whole_episodes)
        for done, (episode, mask) in enumerate(zip(episodes, masks, strict=True), start=1):
            size = len(episode) * self._frame_bytes
            chosen = mask | (not isinstance(augmentation, Scenery))
            path, moved = _cached_file(episode, camera.name, preparation, chosen, size)
            pixels.append(moved)
            self.paths.append(path)
            mapped_bytes -= size
            self._maps.append(self._map(path, size) if mapped_bytes >= 0 else None)
            progress(stage, done, len(episodes))
        self._translations: Tensor | None = None
        if extractor and preparation.translated:
            side = extractor.trunk.side(camera.size)
            self._translations = keypoint_translations(np.concatenate(pixels), side)

    def translations(self, frames: np.ndarray) -> Tensor | None:
        """The translations (N, 2) of these frames in keypoint units, if they have any."""
        return None if self._translations is None else self._translations[frames]

    def __getitem__(self, frames: np.ndarray) -> Tensor:
        """Frame numbers (N,) to (N, *shape)."""
        episodes = np.searchsorted(self._starts, frames, side="right") - 1
        steps = frames - self._starts[episodes]
        batch = torch.empty((len(frames), self._frame_bytes), dtype=torch.uint8)
        for row, episode, step in zip(batch.numpy(), episodes, steps, strict=True):
            if (mapped := self._maps[episode]) is not None:
                row[:] = mapped[step]
            else:
                with self.paths[episode].open("rb", buffering=0) as file:
                    file.seek(step * self._frame_bytes)
                    file.readinto(row.data)
        return batch.view(self.dtype).view(len(frames), *self.shape)

    def _map(self, path: Path, size: int) -> np.ndarray:
        # Unlike np.memmap, this keeps no file open, and there are thousands of them.
        mapped = torch.from_file(str(path), shared=False, size=size, dtype=torch.uint8)
        return mapped.numpy().reshape(-1, self._frame_bytes)


def _cached_file(
    episode: Episode, camera: str, preparation: Preparation, chosen: np.ndarray, size: int
) -> tuple[Path, np.ndarray]:
    """The file, and the pixels (T, 2) by which the episode's frames are moved if they are.

    `chosen` is a mask of the steps to augment.
    """
    extractor, augmentation = preparation.extractor, preparation.augmentation
    # Reading verifies the images, so that a damaged episode is refused whatever the cache holds.
    frames = episode.images[camera]
    content = images_checksum(episode, camera)
    key = f"{LAYOUT_VERSION} {content} {extractor.key if extractor else 'images'}"
    random = np.random.default_rng(int(content[:16], 16) + preparation.copy)
    pixels = random_translations(random, len(frames))
    if preparation.translated:
        key += f" {array_checksum(pixels)}"
    if augmentation:
        key += f" {augmentation.key} {array_checksum(chosen)}"
    if preparation.copy:
        key += f" copy {preparation.copy}"
    path = cache_folder("frames") / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.raw"
    if not path.is_file() or path.stat().st_size != size:
        if augmentation:
            frames = frames.copy()
            frames[chosen] = augmentation.restyled(frames[chosen], random)
        if preparation.translated:
            frames = translate_images(frames, pixels)
        if extractor:
            frames = extractor(frames).contiguous().view(torch.uint8).numpy()
        replace_file(path, np.ascontiguousarray(frames).data)
    return path, pixels
