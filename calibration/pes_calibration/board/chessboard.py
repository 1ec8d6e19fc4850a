"""Finds the grid of a plain chessboard's inner corners."""

from collections.abc import Iterator

import cv2
import numpy as np

# Equalising finds a dim board, and loses one against a plain wall.
_ATTEMPTS = (cv2.CALIB_CB_NORMALIZE_IMAGE, 0)
_PROBE_SHARE = 0.2
_LEAST_CONTRAST_SHARE = 0.3
_LEAST_TRUE_SHARE = 2 / 3


def grids(grey: np.ndarray, at_least: tuple[int, int]) -> Iterator[np.ndarray]:
    """Each attempt's corners (rows, columns, 2), grown from that size as far as the board goes."""
    for flags in _ATTEMPTS:
        # Without the flag for larger boards, a part of a miscounted board would pass for it.
        found, pixels, layout = cv2.findChessboardCornersSBWithMeta(
            grey, at_least, flags | cv2.CALIB_CB_LARGER
        )
        if found:
            yield _trimmed(pixels.reshape(*layout.shape, 2), grey)


def upright(grid: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Corners (rows, columns, 2), ordered as seen from the front, starting at a black square."""
    if np.linalg.det([grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]]) < 0:
        grid = grid[:, ::-1]
    shades = _shades(grey, (grid[:-1, :-1] + grid[1:, 1:]) / 2)
    odd = np.indices(shades.shape).sum(axis=0) % 2 == 1
    return grid if shades[~odd].mean() < shades[odd].mean() else grid[::-1, ::-1]


def _trimmed(grid: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Without the outer lines that OpenCV adds along a board's rim, where only two squares meet."""
    true = _are_crossings(grid, grey)
    rows, columns = (np.flatnonzero(true.mean(axis) >= _LEAST_TRUE_SHARE) for axis in (1, 0))
    if not (rows.size and columns.size):
        return grid[:0, :0]
    return grid[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]


def _are_crossings(grid: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """(rows, columns) whether two dark and two light squares meet crosswise at each corner."""
    down, across = (_PROBE_SHARE * np.gradient(grid, axis=axis) for axis in (0, 1))
    smooth = cv2.blur(grey, (3, 3))
    first, second = (
        np.sort([_shades(smooth, grid + step), _shades(smooth, grid - step)], axis=0)
        for step in (down + across, down - across)
    )
    apart = np.maximum(first[0] - second[1], second[0] - first[1])
    return apart > _LEAST_CONTRAST_SHARE * np.ptp([*first, *second], axis=0)


def _shades(grey: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    x, y = np.moveaxis(np.rint(pixels).astype(int), -1, 0)
    return grey[y.clip(0, grey.shape[0] - 1), x.clip(0, grey.shape[1] - 1)].astype(float)
