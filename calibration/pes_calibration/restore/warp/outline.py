"""A picture's edges, to a fraction of a pixel and free of its lens, and how alike two are."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

_SHADE = 0.3
_TURN_RAD = 0.3


@dataclass(frozen=True, eq=False)
class Outline:
    """N points on edges. Places and directions are in the plane z = 1 of the camera.

    Attributes:
        points: (N, 2).
        normals: (N, 2) of unit length, towards the brighter side.
        colours: (N, 2, 3) the logarithms of the darker and the brighter side's colours.
    """

    points: np.ndarray
    normals: np.ndarray
    colours: np.ndarray

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: Any) -> "Outline":
        return Outline(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @property
    def contrast(self) -> np.ndarray:
        return np.abs(self.colours[:, 1] - self.colours[:, 0]).mean(axis=1)

    def unlikeness(self, other: "Outline") -> np.ndarray:
        """(N, M) for the colours across each pair of edges. Under 1 is a match, in some shade."""
        own, others = (one.colours.reshape(-1, 6) for one in (self, other))
        own_level, other_level = own.mean(axis=1, keepdims=True), others.mean(axis=1, keepdims=True)
        own, others = own - own_level, others - other_level
        squares = (own**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * own @ others.T
        tolerance = 0.03 + 0.25 * self.contrast[:, None]
        return (squares / 6 / tolerance**2 + ((own_level - other_level.T) / _SHADE) ** 2) / 2


def askew(cosine: np.ndarray) -> np.ndarray:
    """What the angle between two edges' normals adds to their unlikeness."""
    return 2 * (1 - cosine) / _TURN_RAD**2


def tangents_of(normals: np.ndarray) -> np.ndarray:
    return normals @ [[0, 1], [-1, 0]]


def normals_of(points: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """Unit normals (N, 2), from points and others that lie a little along their tangents."""
    normals = -tangents_of(ahead - points)
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)
