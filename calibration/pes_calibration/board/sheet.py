"""Draws a board on a sheet of paper, at true scale."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline

from pes_calibration.board.pattern import Board
from pes_models.errors import InputError, require_choice

PAPERS_MM = {"a4": (297.0, 210.0), "letter": (279.4, 215.9), "a3": (420.0, 297.0)}
_MARGIN_MM = 14
_MM_PER_INCH = 25.4
_RULER_MM = 100


def write_sheet(board: Board, paper: str, path: Path) -> None:
    """Write the board as a PDF, SVG or PNG, by the suffix of `path`."""
    require_choice("file type", path.suffix.lower(), (".pdf", ".svg", ".png"))
    sheet_mm = np.array(PAPERS_MM[require_choice("paper", paper.lower(), PAPERS_MM)])
    if board.rows > board.columns:
        sheet_mm = sheet_mm[::-1]
    board_mm = np.array([board.columns, board.rows]) * board.square_m * 1000
    left, top = corner_mm = (sheet_mm - board_mm) / 2
    if corner_mm.min() < _MARGIN_MM:
        raise InputError(
            f"The board is {board_mm[0]:g} x {board_mm[1]:g} mm, which leaves under {_MARGIN_MM} "
            f"mm of margin on {paper} paper. Use fewer or smaller squares, or a larger --paper."
        )
    width_mm, height_mm = sheet_mm
    figure = Figure(figsize=(width_mm / _MM_PER_INCH, height_mm / _MM_PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width_mm), ylim=(height_mm, 0))
    axes.set_axis_off()
    unit = Outline.unit_rectangle()
    cells = [
        Outline(corner_mm + 1000 * (place_m + side_m * np.asarray(unit.vertices)), unit.codes)
        for place_m, side_m in _black_cells(board)
    ]
    # As one outline, so that no viewer or printer leaves seams between the cells.
    ink = Outline.make_compound_path(*cells)
    axes.add_artist(PathPatch(ink, facecolor="black", linewidth=0, snap=False))
    ruler_y = height_mm - top + 8
    axes.plot([left, left + _RULER_MM], [ruler_y] * 2, "k|-", linewidth=0.5, snap=False)
    axes.text(left + _RULER_MM + 3, ruler_y, f"{_RULER_MM} mm", size=8, va="center")
    axes.text(left, top - 6, f"--board {board.name}     Print at 100%, not fit to page.", size=8)
    # matplotlib's PDF writer hides a full disk behind an error of its own.
    sheet = io.BytesIO()
    figure.savefig(sheet, format=path.suffix[1:].lower(), dpi=300, facecolor="white")
    path.write_bytes(sheet.getvalue())


def _black_cells(board: Board) -> list[tuple[np.ndarray, float]]:
    """The top left corner (2,) and the side of each black square and marker bit, in metres."""
    cells = [
        (np.array([column, row]) * board.square_m, board.square_m)
        for row, column in np.ndindex(board.rows, board.columns)
        if (row + column) % 2 == 0
    ]
    if board.dictionary:
        charuco = board.charuco()
        markers = charuco.getDictionary()
        bits = markers.markerSize + 2
        bit_m = board.marker_m / bits
        for number, outline_m in enumerate(charuco.getObjPoints()):
            black = np.argwhere(markers.generateImageMarker(number, bits) == 0)[:, ::-1]
            cells += [(np.asarray(outline_m)[0, :2] + place * bit_m, bit_m) for place in black]
    return cells
