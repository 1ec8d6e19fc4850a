"""Finds a board's corners in a frame."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from pes_calibration.board import chessboard
from pes_calibration.board.pattern import Board
from pes_calibration.board.views import View
from pes_calibration.intrinsics import Intrinsics

_MIN_CORNERS = 12
_MIN_SQUARE_PX = 17
_SMALLEST_GRID = (4, 3)
_LEAST_PART = 0.5
_UNTIL_SETTLED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 0.005)

Corners = tuple[Board, np.ndarray, np.ndarray]
"""The board as it was seen, ids (N,) on it, and pixels (N, 2)."""


class BoardFinder:
    """Finds one board in frames. Given a `lens`, it refuses frames of another size.

    With `any_part`, a chessboard may be partly out of view, or miscounted. Its corners are then
    numbered from the part's own first, which gives a lens but no pose of the board.
    """

    def __init__(self, board: Board, lens: Intrinsics | None = None, any_part: bool = False):
        self.board, self._lens, self._any_part = board, lens, any_part
        self._detectors = []
        if board.dictionary:
            # Before OpenCV 4.6, and on many bought boards, an even number of rows starts white.
            for legacy in (False, True) if board.rows % 2 == 0 else (False,):
                charuco = board.charuco()
                charuco.setLegacyPattern(legacy)
                self._detectors.append(cv2.aruco.CharucoDetector(charuco))

    def find(self, frame: np.ndarray, name: str = "") -> View | None:
        """The board in a uint8 RGB or grey frame, or None if too few corners show."""
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if frame.ndim == 3 else frame
        size = (grey.shape[1], grey.shape[0])
        if self._lens:
            self._lens.require_size(*size)
        found = self._charuco(grey) if self._detectors else self._chessboard(grey)
        if found is None:
            return None
        board, ids, pixels = found
        points_m = board.corners_m[ids]
        if np.linalg.matrix_rank(points_m - points_m[0]) < 2:
            return None
        return View(name, size, ids, points_m, pixels.astype(np.float64))

    def _charuco(self, grey: np.ndarray) -> Corners | None:
        board = self.board
        for detector in self._detectors:
            pixels, ids, _, _ = detector.detectBoard(grey)
            if ids is None or len(ids) < 2:
                continue
            # In smaller squares, the markers' edges pull the corners aside.
            clear = _gaps_px(pixels[:, 0]) >= _MIN_SQUARE_PX
            if clear.sum() >= min(_MIN_CORNERS, len(board.corners_m)):
                # Some OpenCV releases return these half a pixel off, so they are refined again.
                clear_share = (1 - board.marker_m / board.square_m) / 2
                return board, ids.ravel()[clear], _refined(grey, pixels[clear], clear_share)
        return None

    def _chessboard(self, grey: np.ndarray) -> Corners | None:
        whole = (self.board.columns - 1, self.board.rows - 1)
        parts = []
        for grid in chessboard.grids(grey, whole):
            if sorted(grid.shape[:2]) == sorted(whole):
                return self._numbered(grid, grey)
            parts.append(grid)
        if not self._any_part:
            return None
        largest = max(parts or chessboard.grids(grey, _SMALLEST_GRID), key=np.size, default=None)
        if largest is None or largest[..., 0].size < _LEAST_PART * len(self.board.corners_m):
            return None
        return self._numbered(largest, grey)

    def _numbered(self, grid: np.ndarray, grey: np.ndarray) -> Corners:
        if (grid.shape[0] > grid.shape[1]) != (self.board.rows > self.board.columns):
            grid = grid.swapaxes(0, 1)
        rows, columns, _ = grid.shape
        grid = chessboard.upright(_refined(grey, grid, 0.3).reshape(grid.shape), grey)
        seen = replace(self.board, columns=columns + 1, rows=rows + 1)
        return seen, np.arange(rows * columns), grid.reshape(-1, 2)


def _refined(grey: np.ndarray, pixels: np.ndarray, clear_share: float) -> np.ndarray:
    """Sub-pixel corners (N, 2), from windows that reach that share of the smallest square."""
    pixels = np.array(pixels, np.float32, order="C").reshape(-1, 2)
    reach = int(np.clip(round(clear_share * _gaps_px(pixels).min()), 3, 12))
    return cv2.cornerSubPix(grey, pixels, (reach, reach), (-1, -1), _UNTIL_SETTLED).reshape(-1, 2)


def _gaps_px(pixels: np.ndarray) -> np.ndarray:
    """From each corner (N, 2) to its nearest neighbour."""
    return KDTree(pixels).query(pixels, k=2)[0][:, 1]
