"""The picture's edges, placed in space on the nearer of the surfaces that meet there.

Depth is smeared at an outline and colour is sharp, so these fix what planes leave free to slide.
"""

import cv2
import numpy as np

from pes_calibration.restore.registration.rigid import dot, unit
from pes_calibration.restore.registration.surface import Surface, rays_through

_CANNY = (40, 100)
_MIN_STRAIGHTNESS = 0.75
_SIDE_STEPS_PX = (3, 4.5, 6.5)


def picture_edges(color: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Edges to a fraction of a pixel (N, 2), and the unit direction across each (N, 2)."""
    smooth = cv2.GaussianBlur(color, (0, 0), 0.8)
    rows, columns = np.nonzero(cv2.Canny(smooth, *_CANNY, L2gradient=True)[2:-2, 2:-2])
    rows, columns = rows + 2, columns + 2
    du, dv = (cv2.Sobel(smooth, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    products = np.stack([dot(du, du), dot(dv, dv), dot(du, dv)], -1)
    uu, vv, uv = cv2.GaussianBlur(products, (0, 0), 1.5)[rows, columns].T
    angle = np.arctan2(2 * uv, uu - vv) / 2
    across = np.column_stack([np.cos(angle), np.sin(angle)])
    strength = np.sqrt(products[..., 0] + products[..., 1])
    step = np.eye(2, dtype=int)[np.abs(across).argmax(1)]
    before, here, after = (
        strength[rows + way * step[:, 1], columns + way * step[:, 0]] for way in (-1, 0, 1)
    )
    peak = (after - before) / np.maximum(2 * (2 * here - before - after), 1e-3)
    pixels = np.column_stack([columns, rows]) + step * np.clip(peak, -0.7, 0.7)[:, None]
    straight = np.hypot(uu - vv, 2 * uv) > _MIN_STRAIGHTNESS * (uu + vv)
    return pixels[straight], across[straight]


def placed_edges(
    pixels: np.ndarray, across: np.ndarray, matrix: np.ndarray, surface: Surface
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For the edges that have depth beside them: points, normals, tangents and cells.

    A normal is that of the plane through the edge and the camera, which needs no depth.
    """
    rays = rays_through(matrix, *pixels.T)
    sides = [_cell_beside(pixels, way * across, matrix, surface) for way in (-1, 1)]
    planes = surface.planes.reshape(-1, 3)
    left, right = (dot(planes[cells], rays) * found for cells, found in sides)
    cells, disparity = np.where(left > right, sides[0][0], sides[1][0]), np.maximum(left, right)
    # Something nearer that is too thin for the grid owns the edge, at a depth that is not known.
    nearest = surface.nearest.ravel()[surface.cells(rays)[0]]
    keep = (disparity > 0) & (nearest < 1.06 * disparity + 4 * surface.noise)
    along = rays_through(matrix, *(pixels + across[:, ::-1] * (-1, 1)).T) - rays
    normals = unit(np.cross(rays, along))[keep]
    tangents = unit(np.cross(normals, planes[cells[keep]]))
    return rays[keep] / disparity[keep, None], normals, tangents, cells[keep]


def _cell_beside(
    pixels: np.ndarray, way: np.ndarray, matrix: np.ndarray, surface: Surface
) -> tuple[np.ndarray, np.ndarray]:
    """The closest cell with depth on that side of each edge, and whether there is one."""
    cells, found = np.zeros(len(pixels), int), np.zeros(len(pixels), bool)
    for step in reversed(_SIDE_STEPS_PX):
        at, inside = surface.cells(rays_through(matrix, *(pixels + step * way).T))
        good = inside & (surface.points[..., 2].ravel()[at] > 0)
        cells, found = np.where(good, at, cells), found | good
    return cells, found
