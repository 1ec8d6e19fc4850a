"""Quick tests of whether a camera is where it was."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from pes_calibration.restore.registration.edges import picture_edges
from pes_calibration.restore.registration.evidence import weigh
from pes_calibration.restore.registration.register import polished
from pes_calibration.restore.registration.rigid import within
from pes_calibration.restore.registration.scan import Scan
from pes_calibration.restore.registration.search import SAMPLES
from pes_calibration.restore.registration.verdict import Standard

_STILL_M, _STILL_DEG = 0.003, 0.25
"""About half a pixel of a policy's picture. The slide is for each metre to the subject."""
_IN_PLACE = Standard(score=0, shapes=0.25, edges=0.35, both=0.95)
"""Less than a search must show, since a wrong pose is seldom exactly no move at all."""
_PICTURE_WIDTH = 320


def is_still(old_from_new: np.ndarray, old: Scan) -> bool:
    return bool(within(old_from_new, np.eye(4), (_STILL_M * max(old.depth_m, 1), _STILL_DEG)))


def plainly_unmoved(old: Scan, new: Scan) -> bool:
    """Whether much of the scene is exactly where it was. If not, only a search can tell."""
    if not (old.is_usable and new.is_usable):
        return False
    evidence = weigh(old, new, np.eye(4)[None], SAMPLES)
    return bool(_IN_PLACE.met(evidence)[0]) and is_still(polished(old, new, np.eye(4)).pose, old)


def share_of_edges_kept(old: np.ndarray, new: np.ndarray) -> float | None:
    """Of the barer of two RGB pictures' edges, the share that the other has in the same place."""
    size = (_PICTURE_WIDTH, max(_PICTURE_WIDTH * old.shape[0] // old.shape[1], 1))
    found = [
        picture_edges(cv2.resize(one, size, interpolation=cv2.INTER_AREA)) for one in (old, new)
    ]
    (pixels, across), (other_pixels, other_across) = sorted(found, key=lambda edges: len(edges[0]))
    if not len(pixels):
        return None
    distance_px, nearest = KDTree(other_pixels).query(pixels)
    alike = np.abs((across * other_across[nearest]).sum(1)) > 0.95
    return float(np.mean((distance_px < 1) & alike))
