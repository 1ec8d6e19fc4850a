"""The `backdrop` augmentation: any picture behind what moves, and that in other colours too.

It is for agents. `scene` leaves things their colours, as a robot's task may turn on them.
"""

import cv2
import numpy as np

from pes_models.augment.pictures import OverlayPictures
from pes_models.augment.plate import coverage, usual_scene

_PICTURES = 2048
_RECOLOURED_SHARE, _PARTIAL_SHARE, _OVERLAID_SHARE = 0.25, 0.25, 0.05
_GAIN_SIGMA, _OFFSET_SIGMA = 0.45, 50.0
_MAX_BLUR_SHARE = 0.02


class Backdrops:
    """Looks for frames like `samples`, uint8 (N, size, size, 3), with pictures from that source."""

    def __init__(
        self, samples: np.ndarray, pictures: OverlayPictures, random: np.random.Generator
    ) -> None:
        self._plate = usual_scene(samples)
        self._detail = self._plate - cv2.medianBlur(self._plate, 5).astype(np.float32)
        self._source, self._random = pictures, random
        self._pictures: dict[int, np.ndarray] = {}

    def restyled(self, clip: np.ndarray) -> np.ndarray:
        """uint8 frames (T, size, size, 3), all in one new look."""
        random, kind = self._random, self._random.random()
        recoloured = kind < _RECOLOURED_SHARE
        backdrop = self._picture()
        if kind < _RECOLOURED_SHARE + _PARTIAL_SHARE:
            parts = np.split(np.arange(len(backdrop)), [random.integers(len(backdrop))])
            for rows in (parts[index] for index in random.permutation(2)[: 1 + recoloured]):
                offset = random.normal(0, _OFFSET_SIGMA, 3) * min(2 * random.random(), 1)
                backdrop[rows] = self._plate[rows] - self._detail[rows] + offset
        # A rail or a table's edge never moves, and may well stay.
        backdrop = (backdrop + random.uniform(0, 1.5) * self._detail).clip(0, 255)
        # Before a busy picture, a thing of any colour could hardly be found.
        spread = _GAIN_SIGMA * (1 if recoloured else random.random() ** 3)
        gains = random.lognormal(0, spread, 3).astype(np.float32)
        behind = 1 - np.stack([coverage(frame, self._plate) for frame in clip])
        frames = (clip - behind * self._plate) * gains + behind * backdrop
        if random.random() < _OVERLAID_SHARE:
            # Under a camera that follows the robot, the plate cannot tell what the ground is.
            frames = (frames + self._picture()) / 2
        return frames.clip(0, 255).astype(np.uint8)

    def _picture(self) -> np.ndarray:
        """Each is used many times, cut, turned, recoloured and blurred, as making one is slow."""
        random, size = self._random, len(self._plate)
        if (number := int(random.integers(_PICTURES))) not in self._pictures:
            self._pictures[number] = self._source.draw(size, random)
        tiled = np.tile(np.rot90(self._pictures[number], random.integers(4)), (3, 3, 1))
        side = round(size * random.uniform(0.6, 2))
        top, left = random.integers(size, size=2)
        part = tiled[top : top + side, left : left + side, random.permutation(3)]
        picture = cv2.resize(part, (size, size), interpolation=cv2.INTER_AREA).astype(np.float32)
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[..., None]
        picture = grey + min(1.5 * random.random(), 1) * (picture - grey)
        sigma = 0.1 + _MAX_BLUR_SHARE * size * random.random() ** 3
        return cv2.GaussianBlur(picture, (0, 0), sigma)
