"""Pairs one scan's samples with what another scan shows in their place, under many poses."""

from dataclasses import dataclass

import numpy as np

from pes_calibration.restore.registration.rigid import dot, moved, turned
from pes_calibration.restore.registration.scan import Samples, Scan

_MODEL_ERROR_M = 0.001
"""What neither noise explains, and as much again for each metre: lenses, curves, whole pixels."""
_MIN_COSINE = {"patches": 0.7, "edges": 0.85}
_EDGE_REACH_RAD = 0.015


@dataclass(frozen=True, eq=False)
class Matches:
    """For H poses and N samples, in the target's frame.

    Attributes:
        points: (H, N, 3), the samples.
        cells: (H, N), the target's cells that they fall in, where they are `in_view`.
        paired: (H, N), whether the target shows something of the same kind and direction close by.
        normals: (H, N, 3) of that partner's plane.
        residuals_m: (H, N), the distance from that plane.
        variances: (H, N), what noise alone would give the residual.
    """

    points: np.ndarray
    cells: np.ndarray
    in_view: np.ndarray
    paired: np.ndarray
    normals: np.ndarray
    residuals_m: np.ndarray
    variances: np.ndarray


def match(
    source: Scan, target: Scan, kind: str, count: int, poses: np.ndarray, slack_m: float
) -> Matches:
    """The source's first `count` "patches" or "edges", under `target_from_source` (H, 4, 4).

    The poses may be `slack_m` off.
    """
    samples: Samples = getattr(source, kind)[:count]
    points = moved(poses, samples.points)
    cells, in_view = target.surface.cells(points)
    if kind == "patches":
        partners = target.surface.points.reshape(-1, 3).take(cells, 0)
        normals = target.surface.normals.reshape(-1, 3).take(cells, 0)
        paired, alike = in_view, dot(normals, turned(poses, samples.axes))
    else:
        index, paired = np.zeros_like(cells), np.zeros_like(in_view)
        reach_rad = _EDGE_REACH_RAD + 2 * slack_m / target.depth_m
        index[in_view], paired[in_view] = target.nearest_edges(points[in_view], reach_rad)
        partners, normals = target.edges.points.take(index, 0), target.edges.normals.take(index, 0)
        alike = np.abs(dot(target.edges.axes.take(index, 0), turned(poses, samples.axes)))
    own_depth, depth = samples.points[:, 2], partners[..., 2]
    own_error = source.surface.depth_error_m(own_depth) / own_depth
    error = target.surface.depth_error_m(depth) / np.maximum(depth, 1e-3)
    variances = (
        (dot(normals, turned(poses, samples.points)) * own_error) ** 2
        + (dot(normals, partners) * error) ** 2
        + (_MODEL_ERROR_M * (1 + np.maximum(own_depth, depth))) ** 2
    )
    paired = paired & (alike > _MIN_COSINE[kind])
    return Matches(
        points, cells, in_view, paired, normals, dot(normals, points - partners), variances
    )
