"""Where the table is in a colour picture: the plain surfaces about its lower middle."""

import cv2
import numpy as np
from scipy.spatial import ConvexHull

_CENTRE, _SPREAD = np.array([0.52, 0.68]), np.array([0.13, 0.09])
"""Where work is usually seen, as shares of a picture's width and height."""
_MINOR_SURFACE = 0.15


def work_area(size: np.ndarray) -> np.ndarray:
    """(K, 2) pixels that span the usual work area of a picture of this (width, height)."""
    steps = np.linspace(-1.3, 1.3, 4)
    return (_CENTRE + _SPREAD * np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)) * size


def table_corners(edges: np.ndarray) -> np.ndarray:
    """(K, 2) pixels around the table, from a uint8 picture of the edges.

    A patterned table has no plain surface. It is then taken to be the usual work area.
    """
    size = np.array(edges.shape[::-1])
    # Thick edges close the gaps through which the table would run into a wall of its colour.
    thick = 2 * max(round(size.min() / 96), 1) + 1
    plain = cv2.dilate(edges, np.ones((thick, thick), np.uint8)) == 0
    count, surfaces = cv2.connectedComponents(plain.view(np.uint8), connectivity=4)
    x, y = (
        np.exp(-(((np.arange(length) / length - centre) / spread) ** 2) / 2)
        for length, centre, spread in zip(size, _CENTRE, _SPREAD, strict=True)
    )
    usual = np.outer(y, x)
    shares = np.bincount(surfaces.ravel(), (usual * plain).ravel(), count) / usual.sum()
    table = (shares > max(_MINOR_SURFACE * shares.max(), 0.04))[surfaces]
    table = cv2.dilate(table.view(np.uint8), np.ones((thick + 2, thick + 2), np.uint8))
    pixels = np.vstack([np.argwhere(table)[:, ::-1], work_area(size)])
    return cv2.convexHull(pixels.astype(np.float32))[:, 0]


class Table:
    """The convex outline of some points (K, 2)."""

    def __init__(self, corners: np.ndarray) -> None:
        self._sides = ConvexHull(corners).equations

    def beyond(self, points: np.ndarray) -> np.ndarray:
        """(N,) how far outside each point is. It is negative inside."""
        return (points @ self._sides[:, :2].T + self._sides[:, 2]).max(axis=1)
