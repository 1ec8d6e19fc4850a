"""The separate things in a mask. Objects that touch are told apart by their hue."""

from dataclasses import dataclass

import cv2
import numpy as np

_OTHER_HUE = 0.3
_LEAST_SHARE, _BESIDE = 0.12, 0.3


@dataclass(frozen=True, eq=False)
class Piece:
    """The pixels of one object, and their mean RGB `colour`."""

    rows: np.ndarray
    columns: np.ndarray
    colour: np.ndarray

    @property
    def area(self) -> int:
        return len(self.rows)

    @property
    def centre(self) -> np.ndarray:
        """(x, y) in pixels."""
        return np.array([self.columns.mean(), self.rows.mean()])

    def window(self, margin: int, side: int) -> tuple[tuple[slice, slice], np.ndarray]:
        """Its box with a margin, as far as a picture of that `side` goes, and its mask in that."""
        top, left = (max(int(one.min()) - margin, 0) for one in (self.rows, self.columns))
        bottom, right = (
            min(int(one.max()) + margin + 1, side) for one in (self.rows, self.columns)
        )
        mask = np.zeros((bottom - top, right - left), np.uint8)
        mask[self.rows - top, self.columns - left] = 1
        return np.s_[top:bottom, left:right], mask


def pieces_of(mask: np.ndarray, image: np.ndarray, least_area: int) -> list[Piece]:
    """The parts of a boolean mask that have at least that many pixels."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    pieces = []
    for label in 1 + np.flatnonzero(boxes[1:, cv2.CC_STAT_AREA] >= least_area):
        left, top, width, height, _ = boxes[label]
        rows, columns = np.nonzero(labels[top : top + height, left : left + width] == label)
        pieces += _by_hue(rows + top, columns + left, image, least_area)
    return pieces


def hue(colours: np.ndarray) -> np.ndarray:
    """Each channel's share of colours (..., 3), which is much the same on every face."""
    lifted = colours + 12
    return lifted / lifted.sum(axis=-1, keepdims=True)


def _by_hue(rows: np.ndarray, columns: np.ndarray, image: np.ndarray, least: int) -> list[Piece]:
    colours = image[rows, columns]
    hues = hue(colours) - hue(colours).mean(axis=0)
    along = hues @ np.linalg.eigh(hues.T @ hues)[1][:, -1]
    first = along > np.mean(np.percentile(along, (5, 95)))
    whole = Piece(rows, columns, colours.mean(axis=0))
    if min(first.sum(), (~first).sum()) < max(least, _LEAST_SHARE * len(rows)):
        return [whole]
    # A blurred rim has another hue too, but the same centre.
    apart = np.hypot(*(one[first].mean() - one[~first].mean() for one in (rows, columns)))
    is_beside = apart > _BESIDE * np.sqrt(len(rows))
    if not (is_beside and along[first].mean() - along[~first].mean() > _OTHER_HUE):
        return [whole]
    return [one for at in (first, ~first) for one in _by_hue(rows[at], columns[at], image, least)]
