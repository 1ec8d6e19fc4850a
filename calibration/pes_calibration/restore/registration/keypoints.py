"""Guesses poses from SIFT matches that have depth, by RANSAC."""

import cv2
import numpy as np

from pes_calibration.restore.registration.rigid import dot, moved, transform
from pes_calibration.restore.registration.scan import Scan
from pes_calibration.restore.registration.surface import rays_through

_RATIO = 0.85
_TRIES = 1000
_MIN_MATCHES = 5
_GUESSES = 3


def keypoint_poses(old: Scan, new: Scan) -> np.ndarray:
    """Guesses (H, 4, 4) at `old_from_new`: one for each group of matches that moved as one."""
    (ours, our_looks), (theirs, their_looks) = _keypoints(old), _keypoints(new)
    if min(len(ours), len(theirs)) < _MIN_MATCHES:
        return np.empty((0, 4, 4))
    pairs = [
        (best.queryIdx, best.trainIdx)
        for best, second in cv2.BFMatcher().knnMatch(our_looks, their_looks, k=2)
        if best.distance < _RATIO * second.distance
    ]
    ours, theirs = ours[[pair[0] for pair in pairs]], theirs[[pair[1] for pair in pairs]]
    rng = np.random.default_rng(0)
    poses: list[np.ndarray] = []
    while len(poses) < _GUESSES and len(ours) >= _MIN_MATCHES:
        picks = rng.integers(len(ours), size=(_TRIES, 3))
        misses = moved(_fitted(ours[picks], theirs[picks]), theirs) - ours
        fits = dot(misses, misses) < (0.02 * ours[:, 2]) ** 2
        group = fits[fits.sum(1).argmax()]
        if group.sum() < _MIN_MATCHES:
            break
        poses.append(_fitted(ours[group], theirs[group]))
        ours, theirs = ours[~group], theirs[~group]
    return np.reshape(poses, (-1, 4, 4))


def _keypoints(scan: Scan) -> tuple[np.ndarray, np.ndarray]:
    """Points (N, 3) and their descriptors."""
    gray = cv2.cvtColor(scan.picture, cv2.COLOR_RGB2GRAY)
    sift = cv2.SIFT.create(800, contrastThreshold=0.02)
    found, looks = sift.detectAndCompute(gray, np.full(gray.shape, 255, np.uint8))
    if not found:
        return np.empty((0, 3)), np.empty((0, 128))
    rays = rays_through(scan.matrix, *np.array([point.pt for point in found]).T)
    disparity = dot(scan.surface.planes.reshape(-1, 3)[scan.surface.cells(rays)[0]], rays)
    known = disparity > 0
    return rays[known] / disparity[known, None], looks[known]


def _fitted(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The transforms that best lay `theirs` (..., N, 3) on `ours`, by Kabsch's method."""
    here, there = ours.mean(-2, keepdims=True), theirs.mean(-2, keepdims=True)
    left, _, right = np.linalg.svd((ours - here).swapaxes(-1, -2) @ (theirs - there))
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    rotation = left @ right
    return transform(rotation, (here - there @ rotation.swapaxes(-1, -2))[..., 0, :])
