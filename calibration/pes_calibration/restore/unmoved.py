"""Quick tests of whether a camera is where it was."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from pes_calibration.restore.registration.edges import picture_edges
from pes_calibration.restore.registration.evidence import weigh
from pes_calibration.restore.registration.register import polished
from pes_calibration.restore.registration.rigid import apart
from pes_calibration.restore.registration.scan import Scan
from pes_calibration.restore.registration.search import SAMPLES

_STILL = (0.003, 0.25)
"""Metres and degrees: half a pixel of a policy's picture, for things a metre away."""
_MIN_EDGE_SHARE = 0.6
_MIN_SHAPE_SHARE = 0.4
_PICTURE_WIDTH = 320


def is_still(old_from_new: np.ndarray) -> bool:
    distance_m, angle_deg = apart(old_from_new, np.eye(4))
    return bool(distance_m < _STILL[0] and angle_deg < _STILL[1])


def plainly_unmoved(old: Scan, new: Scan) -> bool:
    """Whether most of the scene is exactly where it was. If not, only a search can tell."""
    if not (old.is_usable and new.is_usable):
        return False
    evidence = weigh(old, new, np.eye(4)[None], SAMPLES)
    return bool(
        evidence.share(evidence.is_edge)[0] > _MIN_EDGE_SHARE
        and evidence.share(evidence.is_shape)[0] > _MIN_SHAPE_SHARE
        and is_still(polished(old, new, np.eye(4)).pose)
    )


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
