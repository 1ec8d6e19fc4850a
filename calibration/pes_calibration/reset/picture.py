"""The guide's picture: the live view, with each object's place outlined and an arrow to it."""

from collections.abc import Sequence

import cv2
import numpy as np

from pes_calibration.reset.advice import Advice
from pes_calibration.reset.guide import Match
from pes_calibration.reset.pieces import Piece
from pes_models.files.video import captioned

GUIDE_SIZE = 480
_GREEN, _BLUE, _MAGENTA, _AMBER = (0, 200, 60), (40, 150, 255), (255, 0, 200), (255, 170, 0)
_FRAMES = {"close": _GREEN, "alike": _BLUE}
_GHOST = 0.4


def guide_picture(
    live: np.ndarray, first: np.ndarray, advice: Advice, matches: Sequence[Match]
) -> np.ndarray:
    """A captioned RGB picture, GUIDE_SIZE wide. Where no object is known, it blends the two."""
    side = len(first)
    shown, wanted = _enlarged(live), _enlarged(first)
    blend = cv2.addWeighted(wanted, _GHOST, shown, 1 - _GHOST, 0)
    shown = shown if matches else blend
    placed = _FRAMES.get(advice.verdict, _GREEN)
    for match in matches:
        if match.belongs:
            inside = _mask(match.belongs, side)
            if match.state != "placed":
                cv2.copyTo(blend, inside, shown)
            lines, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            colour = placed if match.state == "placed" else _MAGENTA
            cv2.drawContours(shown, lines, -1, colour, 2, cv2.LINE_AA)
    for match in matches:
        _mark(shown, match, side)
    if advice.verdict in _FRAMES:
        cv2.rectangle(shown, (0, 0), (GUIDE_SIZE - 1, GUIDE_SIZE - 1), placed, 10)
    return captioned(shown, advice.message)


def _mark(shown: np.ndarray, match: Match, side: int) -> None:
    if match.lies is None or match.state == "placed":
        return
    start = (match.lies.centre + 0.5) * GUIDE_SIZE / side
    for colour, width in (((0, 0, 0), 5), (_AMBER, 2)):
        pen = (colour, width, cv2.LINE_AA)
        if match.belongs is None:
            cv2.drawMarker(shown, _point(start), colour, cv2.MARKER_TILTED_CROSS, 22, *pen[1:])
        elif match.state == "turn":
            radius = round(np.sqrt(match.lies.area) * GUIDE_SIZE / side) + 4
            cv2.ellipse(shown, _point(start), (radius, radius), 0, 200, 340, *pen)
        else:
            end = (match.belongs.centre + 0.5) * GUIDE_SIZE / side
            # An arrow of a few pixels would show no direction.
            length = max(float(np.linalg.norm(end - start)), 28)
            tail = end - length * (end - start) / np.linalg.norm(end - start)
            cv2.arrowedLine(shown, _point(tail), _point(end), *pen, tipLength=10 / length)


def _mask(piece: Piece, side: int) -> np.ndarray:
    mask = np.zeros((side, side), np.uint8)
    mask[piece.rows, piece.columns] = 255
    return (_enlarged(mask) > 100).astype(np.uint8)


def _enlarged(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (GUIDE_SIZE, GUIDE_SIZE), interpolation=cv2.INTER_LINEAR)


def _point(place: np.ndarray) -> tuple[int, int]:
    return round(place[0]), round(place[1])
