"""What a fixed camera usually shows, and how much of each pixel of a frame is something else."""

import cv2
import numpy as np

from pes_models.dataset.mount import difference

NOISE_LEVEL, SOLID_LEVEL = 6, 40
"""A pixel that differs from the plate by less than the first is scenery, and by more than the
second it may be wholly something else."""
_RIVAL_SHARE = 0.3
_CANDIDATES, _VARIED = 500, 48


def commonest(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's mode, and a mask of those that have two. A median would often hold the arm."""
    votes = np.stack([sum(_alike(one, other) for other in samples) for one in samples])
    mode = np.take_along_axis(samples, votes.argmax(axis=0)[None, ..., None], axis=0)[0]
    others = np.stack([difference(one, mode) > SOLID_LEVEL for one in samples])
    return mode, (votes * others).max(axis=0) > _RIVAL_SHARE * len(samples)


def usual_scene(frames: np.ndarray) -> np.ndarray:
    """The plate of frames in any order. It is of the most varied, or it would hold what rests."""
    frames = frames[:_CANDIDATES]
    nearest, chosen = np.full(len(frames), np.inf), [0]
    for _ in range(min(_VARIED, len(frames)) - 1):
        apart = [cv2.norm(one, frames[chosen[-1]], cv2.NORM_L1) for one in frames]
        nearest = np.minimum(nearest, apart)
        chosen.append(int(nearest.argmax()))
    return commonest(frames[chosen])[0]


def coverage(frame: np.ndarray, plate: np.ndarray) -> np.ndarray:
    """(size, size, 1): how much of each pixel is not scenery. An outline's are partly."""
    apart = (difference(frame, plate) - np.float32(NOISE_LEVEL)).clip(min=0)
    solid = np.maximum(0.85 * cv2.dilate(apart, np.ones((3, 3), np.uint8)), SOLID_LEVEL)
    return np.minimum(apart / solid, 1)[..., None]


def _alike(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (difference(first, second) <= NOISE_LEVEL).view(np.uint8)
