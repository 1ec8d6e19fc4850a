"""Tells when a camera's frames hold nothing to act on: black, one colour, or never changing."""

from collections import Counter
from collections.abc import Iterator

import cv2
import numpy as np

from pes_models.dataset.episode import Episode

BLACK, ONE_COLOUR, FROZEN = "is black", "shows only one colour", "never changes"

# Averaging over a coarse grid removes a sensor's noise and a codec's, and keeps a small object.
_CELLS = 24
# Black is 16 in video's limited range.
_BLACK_LEVEL = 24
_FLAT_LEVELS = 8
_STILL_LEVELS = 2
# A wrist camera goes dark for a moment when it is close to something.
_BLANK_SHARE = 0.25
_MOVED_M = 0.02


def blank(frame: np.ndarray) -> str | None:
    """Why a uint8 frame (H, W, 3) is blank, if it is, in words that follow a camera's name."""
    return _blank(_coarse(frame))


def camera_fault(episode: Episode, camera: str) -> str | None:
    """What `blank` says of much of the episode, or `FROZEN` if the tool moved unseen."""
    cells = np.array([_coarse(frame) for frame in episode.images[camera]])
    seen = Counter(filter(None, map(_blank, cells)))
    if seen.total() >= _BLANK_SHARE * len(cells):
        return seen.most_common(1)[0][0]
    moved = np.ptp(episode.pose[:, :3], axis=0).max() > _MOVED_M
    return FROZEN if moved and np.ptp(cells, axis=0).max() <= _STILL_LEVELS else None


class BlankCameras:
    """Counts each camera's faults over the episodes of a dataset."""

    def __init__(self) -> None:
        self._episodes = 0
        self._faults: Counter[tuple[str, str]] = Counter()

    def add(self, episode: Episode) -> None:
        self._episodes += 1
        for camera in episode.setup.camera_names:
            if fault := camera_fault(episode, camera):
                self._faults[camera, fault] += 1

    def notes(self) -> Iterator[str]:
        for (camera, fault), count in self._faults.items():
            yield (
                f"Camera '{camera}' {fault} in {count} of {self._episodes} episodes, so a policy "
                "learns nothing from it there. Look with `pes info --sheet`, and name only the "
                "other cameras in --cameras, or record again."
            )


def _coarse(frame: np.ndarray) -> np.ndarray:
    return cv2.resize(frame, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)


def _blank(cells: np.ndarray) -> str | None:
    if cells.max() <= _BLACK_LEVEL:
        return BLACK
    return ONE_COLOUR if np.ptp(cells, axis=(0, 1)).max() <= _FLAT_LEVELS else None
