"""Accepts the best candidate pose, or says why it cannot be trusted."""

from dataclasses import dataclass

import numpy as np

from pes_calibration.restore.location import Unsure
from pes_calibration.restore.registration.evidence import Evidence


@dataclass(frozen=True)
class Standard:
    """What a pose must reach.

    Attributes:
        score: The least `Evidence.scores`.
        shapes: The least share of agreement among the surfaces that are not large planes.
        edges: The same among the edges.
        both: The least sum of those two shares.
    """

    score: float
    shapes: float
    edges: float
    both: float

    def met(self, evidence: Evidence) -> np.ndarray:
        """(H,), for each pose."""
        shapes, edges = evidence.share(evidence.is_shape), evidence.share(evidence.is_edge)
        return (
            (evidence.scores() >= self.score)
            & ((evidence.agrees & evidence.is_shape) @ evidence.sizes >= _MIN_SHAPES)
            & (shapes >= self.shapes)
            & (edges >= self.edges)
            & (shapes + edges >= self.both)
        )


ONE_MOMENT = Standard(score=500, shapes=0.75, edges=0.4, both=1.3)
TWO_MOMENTS = Standard(score=700, shapes=0.25, edges=0.45, both=1.0)
"""Things have moved between them, so that even the true pose has conflicts."""
_MIN_SHAPES = 80
"""Planes and their outlines look alike from several sides. Something else has to agree too."""


def winner(evidence: Evidence, standard: Standard, favourite: int | None = None) -> int:
    """The index of the pose to accept. The `favourite` has outside support, and wins a draw."""
    scores, met = evidence.scores(), standard.met(evidence)
    best = int(scores.argmax())
    if favourite is not None and met[favourite] and not _beats(evidence, best, favourite):
        return favourite
    if not met[best]:
        raise Unsure("the two views have too little in common")
    for rival in np.flatnonzero(np.arange(len(scores)) != best):
        share = scores[rival] / scores[best]
        explains_more = share > 0.3 and evidence.favouring(rival, best) > 100
        if standard is ONE_MOMENT:
            explains_more = explains_more and met[rival]
        if (share > 0.65 or explains_more) and not _beats(evidence, best, rival):
            raise Unsure("the scene fits more than one camera position")
    return best


def _beats(evidence: Evidence, pose: int, rival: int) -> bool:
    return evidence.favouring(pose, rival) > 2.5 * evidence.favouring(rival, pose) + 20
