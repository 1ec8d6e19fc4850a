"""Fills the margin of the old view that the new camera no longer sees.

Colour alone does not tell scenery from the arm or an object. So each old pixel there needs a
witness: a pixel of its colour, with no edge in between, that the new camera sees unchanged, both
in its snapshot and in the live frame. Without one, the live frame's own border is drawn out.
"""

import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from pes_calibration.drift.edges import colour_gap
from pes_calibration.restore.redraw.optics import square

_STEP, _LIKE, _UNCHANGED = 12, 32, 24
"""In grey levels: between neighbours, to a witness, and over time."""


class Margin:
    """From small uint8 RGB pictures in the old view: the `old` one, and the `new` one warped.

    `seen` is the mask of the pixels that the new camera sees whole.

    Attributes:
        gain: (3,) from the old picture's light to the new one's.
    """

    def __init__(self, old: np.ndarray, new: np.ndarray, seen: np.ndarray) -> None:
        self.gain = np.median((new[seen] + 1.0) / (old[seen] + 1.0), axis=0)
        before, after = _smooth(old) * self.gain, _smooth(new)
        unchanged = seen & (colour_gap(before.T, after.T).T < _UNCHANGED)
        self._seen = seen
        self._lost = self._witnesses = np.zeros(0, int)
        if unchanged.any() and not seen.all():
            self._lost, self._witnesses = _witnessed(before, unchanged, ~seen)
        self._colours = after.reshape(-1, 3)[self._witnesses]

    def scenery(self, live: np.ndarray) -> np.ndarray:
        """The uint8 mask of the lost pixels that may show the old picture, beside this frame."""
        colours = _smooth(live).reshape(-1, 3)[self._witnesses]
        trusted = self._seen.astype(np.uint8)
        trusted.flat[self._lost] = colour_gap(colours.T, self._colours.T) < _UNCHANGED
        # The median keeps the thin line between two surfaces, which is of neither's colour.
        # Eroding drops the fringe of anything wider.
        return cv2.erode(cv2.medianBlur(trusted, 3), square(3))


def _smooth(picture: np.ndarray) -> np.ndarray:
    return cv2.medianBlur(picture, 3).astype(np.float32)


def _witnessed(
    old: np.ndarray, unchanged: np.ndarray, lost: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of the lost pixels that have a witness, and those of their witnesses."""
    index, colours = np.arange(lost.size).reshape(lost.shape), old.reshape(-1, 3).T
    first = np.concatenate([index[:-1].ravel(), index[:, :-1].ravel()])
    second = np.concatenate([index[1:].ravel(), index[:, 1:].ravel()])
    steps, usable = colour_gap(colours[:, first], colours[:, second]), (unchanged | lost).ravel()
    joined = (steps < _STEP) & usable[first] & usable[second]
    graph = csr_array((1 + steps[joined], (first[joined], second[joined])), (lost.size,) * 2)
    witnesses = dijkstra(graph, False, index[unchanged], True, min_only=True)[2]
    reached = np.flatnonzero(lost.ravel() & (witnesses >= 0))
    reached = reached[colour_gap(colours[:, reached], colours[:, witnesses[reached]]) < _LIKE]
    return reached, witnesses[reached]
