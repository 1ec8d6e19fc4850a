"""Redraws a knocked camera's old view from each of its live frames."""

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from pes_calibration.restore.location import Location, ViewLost
from pes_calibration.restore.redraw.optics import Grid, Size, resized
from pes_calibration.restore.snapshot import CameraSnapshot
from pes_calibration.restore.warp.margin import Margin
from pes_calibration.restore.warp.sketch import known_region
from pes_models.dataset.views import SIDE, edge_strength
from pes_models.errors import InputError
from pes_models.robot.frame import Frame

_FINER = 2
"""A frame is warped at up to this many times the wanted size, as interpolation blurs it."""
_COVERED_STRENGTH = 0.2


class Warp:
    """Turns the `new` camera's frames into the `old` one's, at a (height, width) of its shape.

    It keeps nothing from one frame to the next.

    Attributes:
        working_size: The size to which it reduces a frame. Frames may come at that size too.
    """

    def __init__(
        self, old: CameraSnapshot, new: CameraSnapshot, location: Location, size: Size
    ) -> None:
        assert location.homography is not None
        self._size, full = size, (old.lens.height, old.lens.width)
        finer = _FINER if _FINER * size[0] <= full[0] else 1
        drawn = (finer * size[0], finer * size[1])
        scale = drawn[0] / full[0] * old.lens.matrix[1, 1] / new.lens.matrix[1, 1]
        self.working_size = _scaled(new, scale)
        sources, seen = _sources(old, new, location.homography, drawn, self.working_size)
        self._small = _scaled(old, min(SIDE / min(full), size[0] / full[0]))
        whole = _share(seen, self._small) > 0.99
        if not whole.any():
            raise InputError("The warp leaves nothing of the old view. Run `pes relocate` again.")
        rows, columns = distance_transform_edt(~seen, return_distances=False, return_indices=True)
        x, y = sources[:, rows, columns]
        self._maps = cv2.convertMaps(x, y, cv2.CV_16SC2)
        self._lost = (_share(seen, size) < 0.5).astype(np.uint8)
        snapshot = resized(self._warped(new.color), self._small)
        self._margin = Margin(resized(old.color, self._small), snapshot, whole)
        plate = resized(old.color, size) * self._margin.gain
        self._plate = plate.round().clip(0, 255).astype(np.uint8)
        self._least_strength = _COVERED_STRENGTH * edge_strength(snapshot)

    def __call__(self, frame: Frame) -> np.ndarray:
        """uint8 RGB (height, width, 3). Raises `ViewLost` if the frame shows next to nothing."""
        picture = self._warped(frame.color)
        small = resized(picture, self._small)
        if edge_strength(small) < self._least_strength:
            raise ViewLost("The camera shows next to nothing. Uncover it, and check the light.")
        scenery = cv2.resize(
            self._margin.scenery(small), self._size[::-1], interpolation=cv2.INTER_NEAREST_EXACT
        )
        return cv2.copyTo(self._plate, cv2.bitwise_and(scenery, self._lost), picture)

    def _warped(self, color: np.ndarray) -> np.ndarray:
        frame, (first, second) = resized(color, self.working_size), self._maps
        drawn = cv2.remap(frame, first, second, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return resized(drawn, self._size)


def lost_share(old: CameraSnapshot, new: CameraSnapshot, homography: np.ndarray) -> float:
    """How much of the old picture's known region the new camera does not see."""
    scale = min(SIDE / old.lens.height, 1)
    seen = _sources(old, new, homography, _scaled(old, scale), _scaled(new, 1))[1]
    x, y, width, height = (round(scale * length) for length in known_region(old))
    return 1 - float(seen[y : y + max(height, 1), x : x + max(width, 1)].mean())


def _sources(
    old: CameraSnapshot, new: CameraSnapshot, homography: np.ndarray, size: Size, new_size: Size
) -> tuple[np.ndarray, np.ndarray]:
    """For each old pixel, its column and row (2, *size) in the new frame, and if that is inside."""
    start, end = Grid(old.lens, size), Grid(new.lens, new_size)
    x, y, z = homography @ start.rays
    ahead = z > 1e-3
    columns, rows = end.pixels(*(one / np.where(ahead, z, 1) for one in (x, y)))
    sources = np.array([columns, rows], np.float32).reshape(2, *size)
    inside = (sources > -0.5) & (sources < np.reshape(new_size[::-1], (2, 1, 1)) - 0.5)
    return sources, inside.all(axis=0) & ahead.reshape(size) & start.has_ray


def _scaled(camera: CameraSnapshot, scale: float) -> Size:
    """The size of its frames at that scale, or at most their own."""
    height, width = (
        min(max(round(scale * side), 1), side) for side in (camera.lens.height, camera.lens.width)
    )
    return height, width


def _share(mask: np.ndarray, size: Size) -> np.ndarray:
    return resized(mask.astype(np.float32), size)
