"""Tells from depth that a camera has moved before a table that has too few edges to show it.

The arm and the objects only ever hide parts of the table. They neither tilt it, nor make holes.
"""

import cv2
import numpy as np

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.redraw.depth_cleaning import disparity_of
from pes_calibration.restore.redraw.optics import Grid, grown

_ROWS = 120
_ON_PLANE, _BELOW = 0.012, 0.05
"""In disparity. The first is about twice a RealSense's noise."""
_MOST_TURN_DEG, _MOST_RISE = 1.0, 0.02
"""The rise is a share of the camera's height. A sensor drifts by less as it warms up."""
_LEAST_PIXELS, _MOST_POINTS, _TRIES = 400, 2000, 60
_LEAST_SHOWN, _MOST_LEFT_BEHIND = 0.4, 0.08
"""Shares of the table."""
_MOST_GONE_PIXELS = 15


class TableDepth:
    """A table as one frame shows it. `plane` is as in `Support`, and `bare` masks its pixels."""

    def __init__(
        self, lens: Intrinsics, depth_mm: np.ndarray, plane: np.ndarray, bare: np.ndarray
    ) -> None:
        grid = Grid(lens, (_ROWS, round(_ROWS * lens.width / lens.height)))
        self._size, self._plane, self._rays = grid.size, plane, grid.rays
        self._level = (plane @ grid.rays).reshape(grid.size)
        beyond = self._below(disparity_of(depth_mm, grid.size))
        share = cv2.resize(bare.astype(np.float32), grid.size[::-1], interpolation=cv2.INTER_AREA)
        # The margin allows for a tripod's sway.
        self._table = (share > 0.7) & grid.has_ray & ~grown(beyond, 2)
        self._outside = beyond | np.pad(np.zeros_like(beyond)[1:-1, 1:-1], 1, constant_values=True)

    def has_moved(self, depth_mm: np.ndarray) -> bool:
        """Of a frame of any size. False if too little of the table shows."""
        disparity = disparity_of(depth_mm, self._size)
        measured = np.flatnonzero(self._table & (disparity > 0))
        if len(measured) < _LEAST_PIXELS:
            return False
        measured = measured[:: len(measured) // _MOST_POINTS + 1]
        rays, values = self._rays[:, measured], disparity.ravel()[measured]
        return self._lies_otherwise(rays, values) or self._has_receded(disparity)

    def _lies_otherwise(self, rays: np.ndarray, disparity: np.ndarray) -> bool:
        plane = _fitted(rays, disparity)
        now, then = (np.abs(one @ rays - disparity) < _ON_PLANE for one in (plane, self._plane))
        # Around a tray or a board, the table still lies as it did.
        if now.mean() < _LEAST_SHOWN or (then & ~now).mean() > _MOST_LEFT_BEHIND:
            return False
        new, old = np.linalg.norm(plane), np.linalg.norm(self._plane)
        turned = plane @ self._plane < new * old * np.cos(np.radians(_MOST_TURN_DEG))
        return bool(turned or abs(new / old - 1) > _MOST_RISE)

    def _has_receded(self, disparity: np.ndarray) -> bool:
        """Whether its outline has come in, as after a slide or a turn that keeps its plane."""
        below = self._below(disparity)
        no_table = below | (disparity == 0)
        _, parts = cv2.connectedComponents(no_table.view(np.uint8))
        # Something shiny seems to be a hole too, but not one that is open to the side.
        gone = below & self._table & np.isin(parts, parts[no_table & self._outside])
        return bool(gone.sum() > _MOST_GONE_PIXELS)

    def _below(self, disparity: np.ndarray) -> np.ndarray:
        return (disparity > 0) & (disparity < self._level - _BELOW)


def _fitted(rays: np.ndarray, disparity: np.ndarray) -> np.ndarray:
    """The plane of the most points, by RANSAC."""
    triples = np.random.default_rng(0).integers(len(disparity), size=(_TRIES, 3))
    planes = (np.linalg.pinv(rays.T[triples]) @ disparity[triples][..., None])[..., 0]
    plane = planes[(np.abs(planes @ rays - disparity) < _ON_PLANE).sum(axis=1).argmax()]
    for _ in range(3):
        on = np.abs(plane @ rays - disparity) < _ON_PLANE
        plane = np.linalg.lstsq(rays.T[on], disparity[on], rcond=None)[0]
    return plane
