"""Finds the warp that undoes a knock, or says why there is none to vouch for."""

import numpy as np

from pes_calibration.intrinsics import same_lens
from pes_calibration.restore.location import Location, Unsure
from pes_calibration.restore.snapshot import CameraSnapshot
from pes_calibration.restore.warp.comparison import Comparison
from pes_calibration.restore.warp.evidence import (
    PLAIN_RIM,
    finds_enough,
    rim_share,
    scenery_share,
    widest_misfit,
)
from pes_calibration.restore.warp.knock import Knock, fit_knock
from pes_calibration.restore.warp.redrawer import lost_share
from pes_calibration.restore.warp.turn_search import likely_turns

_TURNS = 3
_LONG_SLIDES = 0.13 * np.vstack([np.eye(3), -np.eye(3)])
_ENOUGH = ((0.6, 0.27), (0.4, 0.75))
"""Shares of the rim and of the scenery. Something large that has moved may pass for the rim."""
_MOST_SLIDE = 0.055
"""Of the distance to the work area. Beyond it, a misjudged plane costs several pixels."""
_MOST_PARALLAX = 0.035
_MOST_LOST = 0.25
_RIVAL = 0.9
# These four are shares of the picture's shorter side.
_PINNED, _MOST_DOUBT, _ELSEWHERE, _UNMOVED = 0.014, 0.033, 0.04, 0.00625
_UNMOVED_PX = 0.75


def fit_warp(old: CameraSnapshot, new: CameraSnapshot) -> Location:
    """The homography that brings the table back, from the colour pictures alone.

    Raises:
        Unsure: If the camera moved by more than a knock, or the pictures do not tell.
    """
    pair = Comparison(old, new)
    knock, *rivals = _explanations(pair)
    _require_support(pair, knock)
    for rival in rivals:
        elsewhere = _gap(rival.moved(pair.work_area), knock.moved(pair.work_area))
        if elsewhere > _ELSEWHERE * pair.side and _merit(pair, rival) > _RIVAL * _merit(
            pair, knock
        ):
            raise Unsure("two different moves fit its picture equally well")
    shift = _gap(knock.moved(pair.work_area), pair.work_area)
    if shift < max(_UNMOVED * pair.side, _UNMOVED_PX * pair.pixel) and same_lens(
        old.lens, new.lens
    ):
        return Location(None)
    if (lost := lost_share(old, new, knock.homography)) > _MOST_LOST:
        raise Unsure(f"it no longer sees {lost:.0%} of its old view")
    return Location("warp", homography=knock.homography)


def _explanations(pair: Comparison) -> list[Knock]:
    """The best first."""
    turns = likely_turns(pair, _TURNS)
    knocks = [fit_knock(pair, turn, np.zeros(3)) for turn in turns]
    best = int(np.argmax([_merit(pair, knock) for knock in knocks]))
    if rim_share(pair, knocks[best]) < PLAIN_RIM:
        # A long slide can pass for a knock that brings back only a part of the table.
        knocks += [fit_knock(pair, turns[best], slide) for slide in _LONG_SLIDES]
    return sorted(knocks, key=lambda knock: -_merit(pair, knock))


def _require_support(pair: Comparison, knock: Knock) -> None:
    shares = rim_share(pair, knock), scenery_share(pair, knock)
    if not (finds_enough(pair, knock) and np.greater_equal(shares, _ENOUGH).all(axis=1).any()):
        raise Unsure("too little of its old picture is found again for the move to be a knock")
    if knock.slide > _MOST_SLIDE:
        raise Unsure("it has moved too far to be repaired without depth")
    if knock.doubt > _MOST_DOUBT * pair.side:
        raise Unsure("the edges that it still sees do not tell where the table is")
    # Where the table's own edges leave it free, the fit holds only if the slide is short.
    if knock.doubt > _PINNED * pair.side and widest_misfit(pair, knock) > _MOST_PARALLAX:
        raise Unsure("it has moved too far to be repaired without depth, or the arm is not at home")


def _merit(pair: Comparison, knock: Knock) -> float:
    """The weight of the edges that it finds. The table's rim counts double."""
    return float(pair.weights * (1 + knock.rims.any(axis=0)) @ knock.found)


def _gap(points: np.ndarray, others: np.ndarray) -> float:
    return float(np.linalg.norm(points - others, axis=1).mean())
