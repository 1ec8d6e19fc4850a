"""Finds a board's corners in a frame."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from pes_calibration.board import Board
from pes_calibration.intrinsics import Intrinsics
from pes_calibration.views import View

_MIN_CORNERS = 12
_MIN_SQUARE_PX = 17
_UNTIL_SETTLED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 0.005)

Corners = tuple[np.ndarray, np.ndarray]
"""Ids (N,) and pixels (N, 2)."""


class BoardFinder:
    """Given a `lens`, it refuses frames of another size."""

    def __init__(self, board: Board, lens: Intrinsics | None = None) -> None:
        self.board, self._lens = board, lens
        self._detectors = []
        if board.dictionary:
            # Before OpenCV 4.6, and on many bought boards, an even number of rows starts white.
            for legacy in (False, True) if board.rows % 2 == 0 else (False,):
                charuco = board.charuco()
                charuco.setLegacyPattern(legacy)
                self._detectors.append(cv2.aruco.CharucoDetector(charuco))

    def find(self, frame: np.ndarray, name: str = "") -> View | None:
        """From a uint8 RGB or grey frame. None unless enough corners show to fix a pose."""
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if frame.ndim == 3 else frame
        size = (grey.shape[1], grey.shape[0])
        if self._lens:
            self._lens.require_size(*size)
        found = self._charuco(grey) if self._detectors else self._chessboard(grey)
        if found is None:
            return None
        ids, pixels = found
        points_m = self.board.corners_m[ids]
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
                return ids.ravel()[clear], _refined(grey, pixels[clear], clear_share)
        return None

    def _chessboard(self, grey: np.ndarray) -> Corners | None:
        rows, columns = self.board.rows - 1, self.board.columns - 1
        flags = cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_LARGER
        found, pixels, layout = cv2.findChessboardCornersSBWithMeta(grey, (columns, rows), flags)
        # Without the flag for larger boards, a part of a miscounted board would pass.
        if not found or sorted(layout.shape) != sorted((rows, columns)):
            return None
        grid = _refined(grey, pixels, 0.3).reshape(*layout.shape, 2)
        grid = grid if layout.shape == (rows, columns) else grid.swapaxes(0, 1)
        return np.arange(rows * columns), _upright(grid, grey).reshape(-1, 2)


def _refined(grey: np.ndarray, pixels: np.ndarray, clear_share: float) -> np.ndarray:
    """Sub-pixel corners (N, 2), from windows that reach that share of the smallest square."""
    pixels = np.array(pixels, np.float32).reshape(-1, 2)
    reach = int(np.clip(round(clear_share * _gaps_px(pixels).min()), 3, 12))
    return cv2.cornerSubPix(grey, pixels, (reach, reach), (-1, -1), _UNTIL_SETTLED).reshape(-1, 2)


def _gaps_px(pixels: np.ndarray) -> np.ndarray:
    """From each corner (N, 2) to its nearest neighbour."""
    return KDTree(pixels).query(pixels, k=2)[0][:, 1]


def _upright(grid: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Corners (rows, columns, 2), ordered as seen from the front, starting at a black square."""
    if np.linalg.det([grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]]) < 0:
        grid = grid[:, ::-1]
    centres = ((grid[:-1, :-1] + grid[1:, 1:]) / 2).astype(int)
    shades = grey[centres[..., 1], centres[..., 0]]
    odd = np.indices(shades.shape).sum(axis=0) % 2 == 1
    return grid if shades[~odd].mean() < shades[odd].mean() else grid[::-1, ::-1]
