"""The `scene` augmentation: other scenery behind whatever moves, and other light on all of it.

The things that matter keep their colours, but for the light's tint, so red is still told from
green. The scenery is what a camera usually shows. Nothing has to be labelled.
"""

import hashlib
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from pes_models.augment.pictures import dead_leaves
from pes_models.augment.plate import SOLID_LEVEL, commonest, coverage
from pes_models.dataset.episode import Episode
from pes_models.dataset.mount import difference

SCENE = "scene"
VERSION = 2
"""Raise it when the same seed would give other frames, as they are cached."""
GAINS = (0.35, 1.7)
_TINT_SIGMA = 0.15
_SIDE_LIGHT_SIGMA = 0.2
_GREY_KNOTS = np.linspace(0, 255, 6)
_PATTERNS = 128
_PATTERN_AT_WORK = 0.3
"""Where things move, a bold pattern would hide small ones, so it keeps this much contrast."""
_EPISODES, _SAMPLES = 16, 64


class Scenery:
    """Restyles a camera's frames, given `samples` of them: uint8 (N, size, size, 3)."""

    kind = SCENE

    def __init__(self, samples: np.ndarray) -> None:
        samples = samples[:: -(-len(samples) // _SAMPLES)]
        self.key = hashlib.sha256(samples.tobytes() + bytes([VERSION])).hexdigest()
        # A pixel with two modes may be a lamp or a card whose colour tells what to do.
        self._plate, self._ambiguous = commonest(samples)
        self._grey = cv2.cvtColor(self._plate, cv2.COLOR_RGB2GRAY)
        at_work = np.any([difference(one, self._plate) > SOLID_LEVEL for one in samples], axis=0)
        near = cv2.GaussianBlur(at_work.astype(np.float32), (0, 0), 0.04 * len(at_work))
        self._contrast = (1 - 3 * near).clip(min=_PATTERN_AT_WORK)[..., None]

    @classmethod
    def of(cls, episodes: Sequence[Episode], camera: str) -> "Scenery":
        return cls(first_frames(episodes, camera))

    def restyled(self, frames: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """uint8 frames (N, size, size, 3), each in a look of its own."""
        return np.array([self._one(one, random) for one in frames], np.uint8).reshape(frames.shape)

    def _one(self, frame: np.ndarray, random: np.random.Generator) -> np.ndarray:
        covered = np.maximum(coverage(frame, self._plate), self._ambiguous[..., None])
        change = (self._surfaces(random) - self._plate) * min(3 * random.random(), 1)
        # Light from another side changes the things' faces, and not a table's top.
        side_light = covered * np.float32(random.lognormal(0, _SIDE_LIGHT_SIGMA) - 1)
        # Added and not pasted, so that a thing of nearly the scenery's colour stays visible.
        picture = frame * (1 + side_light) + (1 - covered) * change
        light = np.exp(random.uniform(*np.log(GAINS)) + random.normal(0, _TINT_SIGMA, 3))
        return (picture * light.astype(np.float32)).clip(0, 255).astype(np.uint8)

    def _surfaces(self, random: np.random.Generator) -> np.ndarray:
        """New scenery. Each grey level takes another colour, so a table and a wall part ways."""
        knots = random.uniform(30, 255, (3, len(_GREY_KNOTS)))
        colours = np.column_stack([np.interp(np.arange(256), _GREY_KNOTS, one) for one in knots])
        pattern = _patterns(len(self._plate))[random.integers(_PATTERNS)]
        pattern = np.rot90(pattern, random.integers(4))[..., random.permutation(3)]
        contrast = self._contrast * np.float32(1.5 * random.random() ** 2)
        return (colours.astype(np.float32)[self._grey] + contrast * pattern).clip(0, 255)


def restyled_steps(episodes: Sequence[Episode], whole: bool) -> list[np.ndarray]:
    """For each episode, a mask of what training restyles: every other step, or `whole` episode.

    The cameras agree on them, so that the other steps are just what a policy sees at home.
    A decoder with a memory needs whole episodes, or it would lean on the plain step before.
    """
    return [
        (np.full(len(episode), number) if whole else np.arange(len(episode))) % 2 == 1
        for number, episode in enumerate(episodes)
    ]


def first_frames(episodes: Sequence[Episode], camera: str) -> np.ndarray:
    """Samples of the first episodes alone, so that cached frames outlast the adding of more."""
    first = episodes[:_EPISODES]
    each = _SAMPLES // len(first)
    steps = ((len(one) * (np.arange(each) + 0.5) / each).astype(int) for one in first)
    clips = zip(first, steps, strict=True)
    return np.concatenate([one.images[camera][kept] for one, kept in clips])


@cache
def _patterns(size: int) -> np.ndarray:
    random = np.random.default_rng(0)
    pictures = np.stack([dead_leaves(size, random) for _ in range(_PATTERNS)]).astype(np.float32)
    return pictures - pictures.mean(axis=(1, 2), keepdims=True)
