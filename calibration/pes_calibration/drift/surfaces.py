"""The plain surfaces of a view, such as the table and the walls, each of which may be repainted."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from pes_calibration.drift.edges import colour_gap
from pes_calibration.drift.viewpoint import hidden_share, on_rim
from pes_models.dataset.views import SIDE

_MOST_SLOPE = 14
_LEAST_SAMPLES = 4
_PATTERN_PX = 10
_BESIDE_PX = 5
_MOST_PAINTS = 6
_LEAST_HELD_BESIDE = 0.5
# Added to both colours, so that the noise on a black surface is not taken for its gain.
_BLACK = 10
_MOVE_PX = 4
_SAME_PAINT = 12


class Surfaces:
    """Of a smoothed background with its `steady` pixels, and the `points` (N, 2) of its edges."""

    def __init__(self, background: np.ndarray, steady: np.ndarray, points: np.ndarray) -> None:
        self._steady = np.flatnonzero(steady)[::3]
        slope = cv2.morphologyEx(background, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        plain = steady & (slope.max(axis=2) < _MOST_SLOPE)
        labels = cv2.connectedComponents(plain.astype(np.uint8), connectivity=4)[1]
        labels[1::2] = labels[:, 1::2] = 0
        large = np.bincount(labels.ravel()) >= _LEAST_SAMPLES
        self._pixels = np.flatnonzero((labels > 0) & large[labels])
        own = labels.take(self._pixels)
        surfaces = (np.flatnonzero(own == label) for label in np.unique(own))
        self._surfaces = sorted(surfaces, key=len, reverse=True)
        places = np.stack(np.divmod(self._pixels, SIDE)[::-1], axis=1)
        self._beside = (cdist(places, points) < _BESIDE_PX).astype(np.float32)
        self._on_rim = on_rim(self._pixels)
        self._colours = self._read(background)
        near = np.ones((2 * _MOVE_PX + 1,) * 2, np.uint8)
        bounds = (cv2.erode(background, near), cv2.dilate(background, near))
        self._range = [one.reshape(-1, 3)[self._steady].T.copy() for one in bounds]

    def repainted(self, picture: np.ndarray, gain: np.ndarray) -> float:
        """The share of the steady pixels whose colour neither `gain` nor a small move explains."""
        colours = picture.reshape(-1, 3)[self._steady].T.copy()
        low, high = (np.minimum(bound * gain[:, None], 255) for bound in self._range)
        return float((colour_gap(colours, colours.clip(low, high)) > _SAME_PAINT).mean())

    def hidden(self, picture: np.ndarray, held: np.ndarray) -> float:
        """The share that something stands before, given which edges (N,) are in place.

        A surface may have any colour, but all over the one that it has beside those edges. What
        stands before it either hides its outline, or gives it a second colour.
        """
        if not self._surfaces:
            return 0.0
        colours = self._read(picture)
        gains = (colours + _BLACK) / (self._colours + _BLACK)
        outlined = self._beside @ held > _LEAST_HELD_BESIDE * self._beside.sum(axis=1)
        paints = [np.median(gains[outlined], axis=0) if outlined.any() else np.ones(3)]
        paint = np.tile(paints[0], (len(gains), 1))
        for surface in self._surfaces:
            if len(known := surface[outlined[surface]]):
                own = np.median(gains[known], axis=0)
                # If every tile has a colour of its own, the camera has gone on by a whole tile.
                if len(paints) <= _MOST_PAINTS:
                    paints.append(own)
                paint[surface] = paints[np.abs(np.log(own / paints)).max(axis=1).argmin()]
        expected = (paint * (self._colours + _BLACK) - _BLACK).clip(0, 255)
        return hidden_share(colours, expected, self._on_rim)

    def _read(self, picture: np.ndarray) -> np.ndarray:
        """The samples' colours (M, 3), without the pattern of a wall or the grain of a table."""
        half = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        plain = cv2.medianBlur(half.astype(np.uint8), _PATTERN_PX // 2)
        rows, columns = np.divmod(self._pixels, SIDE)
        return plain[rows // 2, columns // 2].astype(np.float32)
