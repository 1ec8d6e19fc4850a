"""Whether a camera is fixed or rides on the arm, told from its pictures.

That most pixels change is not enough: compression, flicker and sway do that to any camera. But a
fixed camera keeps edges all over its picture, and a wrist camera only the gripper's, at one side.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import cv2
import numpy as np

Mount = Literal["fixed", "wrist"]

_SIDE = 84
_TILES = 12
_LEAST_SLOPE = 1.5
_MOST_NOISE = 1.5
_LEAST_SCENERY = 0.15


def is_wrist_camera(clips: Sequence[np.ndarray], noise: float) -> bool:
    """Whether a camera rides on the arm, from clips (N, size, size, 3) along episodes' paths.

    Frames are compared only within a clip, since a camera may be moved between episodes.
    """
    least_change = 8 * min(noise, _MOST_NOISE)
    changed = [
        max((difference(clip[0], frame) > least_change).mean() for frame in clip) for clip in clips
    ]
    return bool(np.median(changed) > 0.5 and np.median([*map(_kept, clips)]) < _LEAST_SCENERY)


def shows_scenery(first: np.ndarray, usual: np.ndarray, steady: np.ndarray) -> bool:
    """Whether a camera's first and usual pictures share edges all over, among `steady` pixels."""
    mask = cv2.resize(steady.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) > 0.5
    return _scenery(_shared_edges(_slopes(first), _slopes(usual)) & mask) >= _LEAST_SCENERY


def difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each pixel's largest difference in any channel, of two uint8 RGB images."""
    red, green, blue = cv2.split(cv2.absdiff(first, second))
    return np.maximum(np.maximum(red, green), blue)


def _kept(clip: np.ndarray) -> float:
    """`_scenery` of the edges that most pairs of frames share. Neighbours are too alike."""
    slopes = [*map(_slopes, clip)]
    gap = len(clip) // 3
    pairs = ((a, b) for a, b in combinations(range(len(clip)), 2) if b - a >= gap)
    return _scenery(np.mean([_shared_edges(slopes[a], slopes[b]) for a, b in pairs], axis=0) > 0.55)


def _slopes(image: np.ndarray) -> np.ndarray:
    """The gradient as complex numbers, in grey levels per pixel."""
    sized = cv2.resize(image, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    grey = cv2.GaussianBlur(cv2.cvtColor(sized, cv2.COLOR_RGB2GRAY), (0, 0), 1.0)
    across, down = (cv2.Sobel(grey, cv2.CV_32F, *axis) / 8 for axis in ((1, 0), (0, 1)))
    return across + 1j * down


def _shared_edges(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    weaker = np.minimum(np.abs(first), np.abs(second))
    return (weaker > _LEAST_SLOPE) & (np.abs(first - second) < 0.7 * weaker)


def _scenery(edges: np.ndarray) -> float:
    """The share of tiles that hold edges, without the third of the picture that holds the most."""
    tiles = cv2.resize(edges.astype(np.float32), (_TILES, _TILES), interpolation=cv2.INTER_AREA)
    rests = (np.rot90(tiles > 0.15, turns)[_TILES // 3 :] for turns in range(4))
    return float(min(rest.mean() for rest in rests))
