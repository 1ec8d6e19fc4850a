"""Calibration boards, each named by one short text such as `charuco:10x7:25`."""

from __future__ import annotations

import re
from dataclasses import dataclass

import cv2
import numpy as np

from pes_models.errors import InputError, require_choice

DEFAULT_BOARD = "charuco:10x7:25"
_MARKER_SHARE = 0.72
_NUMBER = r"(\d+(?:\.\d+)?)(?:mm)?"
_NAME = re.compile(rf"(\w+):(\d+)x(\d+):{_NUMBER}(?::{_NUMBER}:(?:dict_)?(\w+))?")
_DICTIONARIES = {
    name.removeprefix("DICT_").lower(): getattr(cv2.aruco, name)
    for name in dir(cv2.aruco)
    if name.startswith("DICT_")
}


@dataclass(frozen=True)
class Board:
    """A printed board. `columns` and `rows` count squares. A chessboard has no `dictionary`.

    Its frame starts at the top left of the print: x right, y down, z into the paper.
    """

    name: str
    columns: int
    rows: int
    square_m: float
    marker_m: float = 0.0
    dictionary: str | None = None

    @property
    def corners_m(self) -> np.ndarray:
        """The inner corners (N, 3), row by row. A corner's id is its index."""
        rows, columns = np.mgrid[1 : self.rows, 1 : self.columns].reshape(2, -1)
        return np.column_stack([columns, rows, np.zeros(len(rows))]) * self.square_m

    def charuco(self) -> cv2.aruco.CharucoBoard:
        markers = cv2.aruco.getPredefinedDictionary(_DICTIONARIES[str(self.dictionary)])
        if len(markers.bytesList) < self.columns * self.rows // 2:
            raise InputError(f"The board {self.name} needs a dictionary with more markers.")
        size = (self.columns, self.rows)
        return cv2.aruco.CharucoBoard(size, self.square_m, self.marker_m, markers)

    def require_oriented(self) -> None:
        if self.dictionary is None and (self.columns + self.rows) % 2 == 0:
            raise InputError(
                f"The board {self.name} looks the same upside down, so its pose is ambiguous. "
                "Use a ChArUco board, or a chessboard with one odd and one even side."
            )


def parse_board(name: str) -> Board:
    """The board `PATTERN:COLUMNSxROWS:SQUARE_MM`. ChArUco may add `:MARKER_MM:DICTIONARY`."""
    name = "".join(name.lower().split())
    if not (parts := _NAME.fullmatch(name)):
        raise InputError(
            f"'{name}' is not a board. Give the pattern, the squares and their side in mm, as in "
            f"{DEFAULT_BOARD}, chessboard:10x7:24.5 or charuco:11x8:20:15:5x5_100."
        )
    pattern = require_choice("board pattern", parts[1], ("charuco", "chessboard"))
    columns, rows, square_m = int(parts[2]), int(parts[3]), float(parts[4]) / 1000
    if not (min(columns, rows) >= 4 and max(columns, rows) <= 40 and 0.001 <= square_m <= 0.5):
        raise InputError(f"{name}: a board has 4 to 40 squares a side, each of 1 to 500 mm.")
    if pattern == "chessboard":
        if parts[5]:
            raise InputError(
                f"{name}: a chessboard has no markers. Leave them out, or use charuco."
            )
        return Board(name, columns, rows, square_m)
    marker_m = float(parts[5]) / 1000 if parts[5] else _MARKER_SHARE * square_m
    if not 0.3 * square_m <= marker_m <= 0.9 * square_m:
        raise InputError(
            f"{name}: a marker must span 30% to 90% of its square. Measure both in mm."
        )
    dictionary = parts[6] or ("4x4_50" if columns * rows // 2 <= 50 else "4x4_1000")
    require_choice("marker dictionary", dictionary, _DICTIONARIES)
    return Board(name, columns, rows, square_m, marker_m, dictionary)
