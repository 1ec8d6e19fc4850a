"""Accepts the best candidate pose, or says why it cannot be trusted."""

from dataclasses import dataclass

import numpy as np

from pes_calibration.restore.location import Unsure
from pes_calibration.restore.registration.evidence import Evidence
from pes_calibration.restore.registration.rigid import as_step, within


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


ONE_MOMENT = Standard(score=750, shapes=0.85, edges=0.5, both=1.4)
TWO_MOMENTS = Standard(score=850, shapes=0.25, edges=0.45, both=1.0)
"""Things have moved between them, so that even the true pose has conflicts."""
_MIN_SHAPES = 80
"""Planes and their outlines look alike from several sides. Something else has to agree too."""
_CLOSE = (0.05, 4.0)
"""Metres and degrees. A pose this close to the best is no rival, but a measure of its precision."""
_HARMLESS = (0.018, 2.5)
"""A real sensor's depth and colour can disagree by this much, and either pose would do."""
_SCORE_NOISE = 0.05
_RIVAL_SHARE, _LEVEL_SHARE = 0.65, 0.8
_MOVED_BODY, _MOVED_BODY_SHARE = 100, 0.3
"""A rival with this much in its favour, and this share of the score, follows a real rigid body."""


def winner(
    poses: np.ndarray, evidence: Evidence, standard: Standard, favourite: int | None = None
) -> int:
    """The index of the pose to accept. The `favourite` has outside support, and wins a draw."""
    scores, met = evidence.scores(), standard.met(evidence)
    best = int(scores.argmax())
    if favourite is not None and met[favourite] and not _beats(evidence, best, favourite):
        return favourite
    if not met[best]:
        raise Unsure("the two views have too little in common")
    for rival in np.flatnonzero(~_close(poses, poses[best])):
        share = scores[rival] / scores[best]
        # Two good fits may be two sides of one thing that has moved, with neither of them true.
        level = standard is TWO_MOMENTS and share > _LEVEL_SHARE
        if level or (share > _RIVAL_SHARE and not _beats(evidence, best, rival)):
            raise Unsure("the scene fits more than one camera position")
    if standard is TWO_MOMENTS:
        strong = scores > _MOVED_BODY_SHARE * scores[best]
        for rival in np.flatnonzero(strong & ~within(poses, poses[best], _HARMLESS)):
            if evidence.favouring(rival, best) > _MOVED_BODY and not _beats(evidence, best, rival):
                raise Unsure("so much has moved that it is not clear what stayed")
    return best


def scatter(poses: np.ndarray, evidence: Evidence, chosen: int) -> np.ndarray:
    """The covariance (6, 6) that close poses add by fitting nearly as well as the chosen one."""
    close, scores = _close(poses, poses[chosen]), evidence.scores()
    weights = np.exp(np.minimum(scores[close] / scores[chosen] - 1, 0) / _SCORE_NOISE)
    steps = np.array([as_step(pose @ np.linalg.inv(poses[chosen])) for pose in poses[close]])
    return (steps.T * weights) @ steps / weights.sum()


def _close(poses: np.ndarray, pose: np.ndarray) -> np.ndarray:
    return within(np.linalg.inv(poses), np.linalg.inv(pose), _CLOSE)


def _beats(evidence: Evidence, pose: int, rival: int) -> bool:
    return evidence.favouring(pose, rival) > 2.5 * evidence.favouring(rival, pose) + 20
