"""Finds where a fixed camera was moved between the episodes of one dataset."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pes_calibration.drift.viewpoint import Viewpoint
from pes_models.dataset.episode import Episode
from pes_models.dataset.views import SIDE, episode_background, summarise_view

_MOVES_TOLD = 5


@dataclass(frozen=True)
class CameraMove:
    """A camera's move between the episodes at the positions `before` and `after`, from 0.

    `shift_px` is in the stored images' pixels, or None where no one shift describes the move.
    """

    camera: str
    before: int
    after: int
    shift_px: float | None


def camera_moves(episodes: Sequence[Episode], cameras: Sequence[str]) -> list[CameraMove]:
    """The moves of the fixed ones among `cameras`. It holds one episode's images at a time."""
    usable = [position for position, episode in enumerate(episodes) if episode.usable]
    moves = []
    for camera in cameras if len(usable) > 1 else ():
        view = summarise_view(episodes, camera)
        if not view.on_wrist:
            stills = (episode_background(episodes[position], camera) for position in usable)
            scale = len(view.background) / SIDE
            moves += [
                CameraMove(camera, usable[after - 1], usable[after], shift_px and shift_px * scale)
                for after, shift_px in moves_between(stills)
            ]
    return moves


def describe_moves(moves: Sequence[CameraMove]) -> list[str]:
    """A sentence for each camera that moved."""
    sentences = []
    for camera in dict.fromkeys(move.camera for move in moves):
        own = [move for move in moves if move.camera == camera]
        told = [f"{one.before} and {one.after}{by_pixels(one.shift_px)}" for one in own]
        more = f", and {len(own) - _MOVES_TOLD} more times" if len(own) > _MOVES_TOLD else ""
        sentences.append(
            f"Camera '{camera}' moved between episodes {', '.join(told[:_MOVES_TOLD])}{more}."
        )
    return sentences


def by_pixels(shift_px: float | None) -> str:
    """The size of a move, as the end of a sentence."""
    return f" (by {shift_px:.0f} pixels)" if shift_px else ""


def moves_between(
    stills: Iterable[tuple[np.ndarray, np.ndarray]],
) -> Iterator[tuple[int, float | None]]:
    """The position and shift of each (background, steadiness) that is the first in a new place.

    Each is compared with the first in its place, so that a slow creep adds up.
    """
    first = None
    for position, (background, steadiness) in enumerate(stills):
        if first is None or not first.has_edges:
            first = Viewpoint(background, steadiness)
        elif (check := first.judge(background)).finding != "right":
            # Clutter that has gone, or a covered lens, misleads in one direction only.
            new = Viewpoint(background, steadiness)
            back = new.judge(first.background)
            findings = {check.finding, back.finding}
            if new.has_edges and "moved" in findings and "right" not in findings:
                first = new
                yield position, check.shift_px or back.shift_px
