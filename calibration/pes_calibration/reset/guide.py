"""Compares a live frame with an episode's first, object by object. It has no clock."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from pes_calibration.reset.advice import Advice, ObjectAdvice, State
from pes_calibration.reset.pieces import Piece, hue
from pes_calibration.reset.plate import Plate, Sighting, excess, scalar
from pes_calibration.reset.table import Table

CLOSE_M = 0.01
# A centre is known to a fraction of a pixel, and the doubt counts against the scene.
_DOUBT_PX, _COARSEST_PIXEL_M = 0.25, 0.012
_ALIKE_PX, _ALIKE_SHARE = 0.6, 0.12
# Shares of an object's pixels.
_SAME, _TURNED, _NEW = 0.025, 0.08, 0.2
# In an object of fewer pixels, no turn shows. In one of _CLEAR_PX, one of 30 degrees does.
_LEAST_TO_TURN_PX, _CLEAR_PX = 20, 100
_MARGIN_PX = 3
_WAYS = (
    "right",
    "down and right",
    "down",
    "down and left",
    "left",
    "up and left",
    "up",
    "up and right",
)


@dataclass(frozen=True, eq=False)
class Match:
    """An object where it `belongs`, and where it `lies` now. One of them may be None."""

    state: State
    belongs: Piece | None
    lies: Piece | None
    offset_m: float | None = None


class SceneGuide:
    """Guides towards the scene in `first`. Frames are square RGB, of the plate's size.

    Without a `table`, nothing is known in metres. `arm_away` is as in `Plate.look`.
    """

    def __init__(
        self, plate: Plate, table: Table | None, first: np.ndarray, arm_away: bool = False
    ) -> None:
        self.first = first
        self._plate, self._table = plate, table
        self._wanted = plate.look(first, arm_away)

    def compare(self, frame: np.ndarray, arm_away: bool = False) -> tuple[Advice, list[Match]]:
        if not (wanted := self._wanted.pieces):
            return Advice("unsure", "No object stands out in this episode. Match it by eye"), []
        seen = self._plate.look(frame, arm_away)
        if seen.pieces is None:
            why = "Too much differs from the recording. Clear the view, or use another camera"
            return Advice("unsure", why), [Match("missing", one, None) for one in wanted]
        # An object that hardly stands out falls into other pieces from frame to frame.
        same = [one for one in wanted if _unlike(self._wanted, one, seen) < _SAME]
        news = {one: _unlike(seen, one, self._wanted) for one in seen.pieces}
        gone = [one for one in wanted if one not in same]
        pairs = _pairs(gone, [one for one in news if not _is_among(one, same)], self._plate.side)
        extras = [one for one in news if news[one] > _NEW and one not in pairs.values()]
        matches = [
            *(Match("placed", one, one) for one in same),
            *(self._match(one, pairs.get(one), seen) for one in gone),
            *(Match("extra", None, one) for one in extras),
        ]
        return self._advice(matches), matches

    def _match(self, belongs: Piece, lies: Piece | None, seen: Sighting) -> Match:
        if lies is None:
            return Match("missing", belongs, None)
        pixel_m, offset_m = self._pixel_m(belongs), None
        offset_px = math.dist(belongs.centre, lies.centre)
        if self._table and pixel_m:
            offset_m = self._table.distance_m(belongs.centre, lies.centre)
            offset_m = offset_m if math.isfinite(offset_m) else None
        if offset_m is None or pixel_m is None:
            is_near = offset_px <= max(_ALIKE_PX, _ALIKE_SHARE * math.sqrt(belongs.area))
        elif pixel_m > _COARSEST_PIXEL_M:
            is_near = offset_px <= _ALIKE_PX or offset_m <= CLOSE_M
        else:
            is_near = offset_m + _DOUBT_PX * pixel_m <= CLOSE_M
        if not is_near:
            return Match("move", belongs, lies, offset_m)
        shift = lies.centre - belongs.centre
        unlike = _unlike(self._wanted, belongs, seen, shift) + _unlike(
            seen, lies, self._wanted, -shift
        )
        is_turned = unlike > _TURNED and belongs.area >= _LEAST_TO_TURN_PX
        return Match("turn" if is_turned else "placed", belongs, lies, offset_m)

    def _pixel_m(self, piece: Piece) -> float | None:
        pixel_m = self._table.pixel_m(piece.centre) if self._table else math.nan
        return pixel_m if math.isfinite(pixel_m) else None

    def _advice(self, matches: list[Match]) -> Advice:
        objects = tuple(
            ObjectAdvice(one.state, self._place(one.belongs), self._place(one.lies), one.offset_m)
            for one in matches
        )
        if wrong := [one for one in matches if one.state != "placed"]:
            more = f" ({len(wrong) - 1} more to go)" * (len(wrong) > 1)
            first = min(
                wrong, key=lambda one: ("move", "missing", "turn", "extra").index(one.state)
            )
            return Advice("off", _instruction(first, len(wrong) > 1) + more, objects)
        pixels_m = [self._pixel_m(one.belongs) for one in matches if one.belongs]
        if not all(pixels_m):
            why = "The pictures agree. With no depth in the dataset, centimetres are unknown"
            return Advice("alike", why, objects)
        if (pixel_m := max(filter(None, pixels_m))) > _COARSEST_PIXEL_M:
            why = f"The pictures agree, but a pixel spans {100 * pixel_m:.1f} cm. Check by eye too"
            return Advice("alike", why, objects)
        if any(
            one.lies and one.lies is not one.belongs and one.lies.area < _CLEAR_PX
            for one in matches
        ):
            why = "Within a centimetre, but too small in this picture to show a turn"
            return Advice("alike", why, objects)
        return Advice("close", "Close enough", objects)

    def _place(self, piece: Piece | None) -> tuple[float, float] | None:
        if piece is None:
            return None
        x, y = ((piece.centre + 0.5) / self._plate.side).round(3).tolist()
        return x, y


def _instruction(match: Match, of_several: bool) -> str:
    if not match.belongs:
        return "Take away what is crossed out"
    if not match.lies:
        return "An object is missing, or hidden: put it in its outline"
    which = "an object" if of_several else "the object"
    if match.state == "turn":
        return f"Turn {which} to fit its outline"
    right, down = match.belongs.centre - match.lies.centre
    way = _WAYS[round(math.atan2(down, right) / (math.pi / 4)) % len(_WAYS)]
    far = "" if match.offset_m is None else f"{100 * match.offset_m:.1f} cm "
    return f"Move {which} {far}{way} in the picture"


def _is_among(piece: Piece, others: Sequence[Piece]) -> bool:
    return any(math.dist(piece.centre, one.centre) < math.sqrt(one.area) / 4 for one in others)


def _pairs(wanted: Sequence[Piece], seen: Sequence[Piece], side: int) -> dict[Piece, Piece]:
    """Which is which, by their looks and then by their distance. Unlike things stay unpaired."""
    costs = np.ones((len(wanted), len(seen)))
    for row, one in enumerate(wanted):
        for column, other in enumerate(seen):
            unlike = max(
                float(np.linalg.norm(hue(one.colour) - hue(other.colour))) / 0.12,
                abs(math.log((one.colour.sum() + 60) / (other.colour.sum() + 60))) / 0.5,
                abs(math.log(one.area / other.area)) / 1.4,
            )
            if unlike < 1:
                costs[row, column] = (unlike + math.dist(one.centre, other.centre) / side) / 3
    chosen = zip(*linear_sum_assignment(costs), strict=True)
    return {wanted[row]: seen[column] for row, column in chosen if costs[row, column] < 1}


def _unlike(own: Sighting, piece: Piece, other: Sighting, shift: np.ndarray | None = None) -> float:
    """The share of a piece that looks different in the other frame, under the same light.

    With a `shift`, it is laid over that place, and may be a pixel off.
    """
    (rows, columns), mask = piece.window(_MARGIN_PX, len(own.image))
    middle = np.array([columns.start + columns.stop - 1, rows.start + rows.stop - 1]) / 2
    middle += 0 if shift is None else shift.round()
    white = scalar(np.minimum(own.white, other.white))
    image = cv2.min(own.image[rows, columns], white)
    patch = cv2.min(cv2.getRectSubPix(other.image, mask.shape[::-1], middle.tolist()), white)
    if not mask.all():
        patch = patch * np.median((image[mask == 0] + 1) / (patch[mask == 0] + 1))
    around = np.ones((1, 1) if shift is None else (3, 3), np.uint8)
    beyond = excess(image, cv2.erode(patch, around), cv2.dilate(patch, around))
    return float(np.mean(beyond[mask > 0] > max(own.contrast, other.contrast)))
