"""Backgrounds for tests: videos and pictures from a user's folder, or generated ones.

The generated ones share no method with the pictures that training overlays.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count, repeat
from pathlib import Path

import cv2
import numpy as np

from pes_models.augment.pictures import IMAGE_SUFFIXES, files_in, read_picture, squared
from pes_models.errors import InputError
from pes_models.files.lfs import require_fetched
from pes_models.files.limits import require_frame

VIDEO_SUFFIXES = (".mp4", ".mkv", ".mov", ".avi", ".webm")
_LAYERS = 3
_OCTAVES = (3, 6, 12, 24, 48)


class Backgrounds:
    """A source of backgrounds: the files in a folder, or else generated ones."""

    def __init__(self, folder: Path | None) -> None:
        self._files = files_in(folder, VIDEO_SUFFIXES + IMAGE_SUFFIXES) if folder else []

    def frames(self, size: int, random: np.random.Generator) -> Iterator[np.ndarray]:
        """Endless uint8 RGB frames (size, size, 3), from a random place in a random file."""
        if not self._files:
            return drifting_landscape(size, random)
        path = self._files[random.integers(len(self._files))]
        if path.suffix.lower() in IMAGE_SUFFIXES:
            return repeat(read_picture(path, size))
        return _looped(path, size, random.random())


def drifting_landscape(size: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Layers of coloured fractal noise with ragged holes, which slide past each other."""
    layers = []
    for depth in range(_LAYERS):
        noise = _fractal(size, random)
        mixed = noise[..., :3] @ random.normal(0, 15, (3, 3)) + 35 * noise[..., :1]
        colours = (random.uniform(40, 215, 3) + mixed).clip(0, 255).astype(np.uint8)
        solid = (noise[..., 3] > (0.3 if depth else -np.inf)).astype(np.uint8)
        layers.append((np.dstack([colours, solid]), random.normal(0, size / 100, 2)))
    for step in count():
        frame = np.empty((size, size, 3), np.uint8)
        for layer, (right, down) in layers:
            move = np.array([[1, 0, step * right], [0, 1, step * down]])
            moved = cv2.warpAffine(layer, move, (size, size), borderMode=cv2.BORDER_REFLECT)
            np.copyto(frame, moved[..., :3], where=moved[..., 3:] > 0)
        yield frame


def _fractal(size: int, random: np.random.Generator) -> np.ndarray:
    """Four fields (size, size, 4) of about unit variance."""
    total = np.zeros((size, size, 4))
    for cells in _OCTAVES:
        coarse = random.standard_normal((cells, cells, 4))
        total += cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC) / cells**0.5
    return total / total.std()


def _looped(path: Path, size: int, start_share: float) -> Iterator[np.ndarray]:
    require_fetched(path)
    with ExitStack() as stack:
        video = cv2.VideoCapture(str(path.resolve()))
        stack.callback(video.release)
        if video.isOpened():
            height, width = map(video.get, (cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH))
            require_frame(int(height), int(width), str(path))
            video.set(
                cv2.CAP_PROP_POS_FRAMES, int(start_share * video.get(cv2.CAP_PROP_FRAME_COUNT))
            )
        while True:
            found, frame = video.read()
            if not found:
                video.set(cv2.CAP_PROP_POS_FRAMES, 0)
                found, frame = video.read()
            if not found:
                raise InputError(f"{path} cannot be read as a video. Remove it from the folder.")
            yield squared(frame, size)
