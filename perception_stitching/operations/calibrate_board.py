"""Write a calibration board to print."""

from pathlib import Path
from typing import Any

from pes_calibration.board.pattern import DEFAULT_BOARD, parse_board
from pes_calibration.board.sheet import write_sheet
from pes_models.files.output import Output
from pes_models.files.output_kinds import BOARD


def calibrate_board(
    out: str | Path, *, board: str = DEFAULT_BOARD, paper: str = "a4", force: bool = False
) -> dict[str, Any]:
    """Write the board at true scale, as PDF, SVG or PNG."""
    parsed = parse_board(board)
    with Output(out, BOARD, force).writing() as temporary:
        write_sheet(parsed, paper, temporary)
    return {"path": str(out), "board": parsed.name, "paper": paper.lower()}
