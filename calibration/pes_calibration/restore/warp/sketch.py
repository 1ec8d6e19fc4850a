"""A snapshot's picture at the scale at which it is compared, and the edges in it."""

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from pes_calibration.remap import Region
from pes_calibration.restore.snapshot import CameraSnapshot
from pes_calibration.restore.warp.outline import Outline, normals_of, tangents_of
from pes_calibration.restore.warp.table import Table, table_corners, work_area

_BLUR_PX = 0.9
_LEAST_SLOPE = 2.5
"""In grey levels a pixel, in a picture whose mean is `_LEVEL`."""
_LEVEL = 128.0
_SIDE_PX = 2.0
_MARGIN_PX = 2
_WIDEST_RAY = 3.0
_LONGEST_SIDE_PX = 1280
_BLACK = 24
"""Added before a logarithm, which would make much of the noise in the dark."""


def known_region(camera: CameraSnapshot) -> Region:
    """The part of a snapshot's picture that is real."""
    height, width = camera.color.shape[:2]
    through = camera.known_through
    return through.region(height, width) if through else (0, 0, width, height)


class Sketch:
    """The known region of a snapshot, resized to a focal length, and what is found in it.

    All that it gives is in the plane z = 1 of the camera.
    """

    def __init__(self, camera: CameraSnapshot, focal_px: float) -> None:
        x, y, width, height = known_region(camera)
        size = np.ceil(np.array([width, height]) * focal_px / camera.lens.matrix[0, 0] - 0.01)
        size = size.clip(1, _LONGEST_SIDE_PX).astype(int)
        self._lens, self._origin, self._step = camera.lens, (x, y), (width, height) / size
        how = cv2.INTER_AREA if size[0] <= width else cv2.INTER_LINEAR
        crop = camera.color[y : y + height, x : x + width]
        crop = cv2.resize(crop, size.tolist(), interpolation=how)
        # Scaling each channel to one mean takes out a change of exposure or of white balance.
        picture = (crop * _LEVEL / np.maximum(crop.mean(axis=(0, 1)), 16)).astype(np.float32)
        self._picture = cv2.GaussianBlur(picture, (0, 0), _BLUR_PX)
        grey = self._picture.mean(axis=2)
        self._slopes = [cv2.Scharr(grey, cv2.CV_32F, *axis) / 32 for axis in ((1, 0), (0, 1))]
        across, down = ((32 * one).astype(np.int16) for one in self._slopes)
        self._edges = cv2.Canny(across, down, 32 * _LEAST_SLOPE, 48 * _LEAST_SLOPE, None, True)

    def outline(self) -> Outline:
        pixels, normals = self._ridges()
        if not len(pixels):
            return Outline(pixels, normals, np.zeros((0, 2, 3), np.float32))
        sides = np.stack([pixels - _SIDE_PX * normals, pixels + _SIDE_PX * normals], axis=1)
        points = self._points(pixels)
        normals = normals_of(points, self._points(pixels + tangents_of(normals)))
        usable = (np.linalg.norm(points, axis=1) < _WIDEST_RAY) & np.isfinite(normals[:, 0])
        return Outline(points, normals, self._colours(sides))[usable]

    def sees(self, points: np.ndarray, margin_px: float = _MARGIN_PX + 1) -> np.ndarray:
        """(N,) which points are this far inside: by default, enough for an edge to be found."""
        pixels, last = self._pixels(points), np.array(self._edges.shape[::-1]) - 1
        return ((pixels >= margin_px) & (pixels <= last - margin_px)).all(axis=1)

    def colours_at(self, points: np.ndarray) -> np.ndarray:
        """(N, 3) as an outline has them."""
        return self._colours(self._pixels(points))

    def work_area(self) -> np.ndarray:
        return self._points(work_area(np.array(self._edges.shape[::-1])))

    def table(self) -> Table:
        corners = np.vstack([self._points(table_corners(self._edges)), self.work_area()])
        return Table(corners[np.isfinite(corners[:, 0])])

    def _colours(self, pixels: np.ndarray) -> np.ndarray:
        planes = [_read(plane, pixels) for plane in cv2.split(self._picture)]
        return np.log(np.stack(planes, axis=-1) + _BLACK)

    def _pixels(self, points: np.ndarray) -> np.ndarray:
        pixels = self._lens.project(np.column_stack([points, np.ones(len(points))]))
        return (pixels - self._origin + 0.5) / self._step - 0.5

    def _points(self, pixels: np.ndarray) -> np.ndarray:
        return self._lens.rays((pixels + 0.5) * self._step - 0.5 + self._origin)[:, :2]

    def _ridges(self) -> tuple[np.ndarray, np.ndarray]:
        """Where the slope peaks (N, 2), as (x, y), and its directions (N, 2)."""
        inner = slice(_MARGIN_PX, -_MARGIN_PX)
        rows, columns = np.add(np.nonzero(self._edges[inner, inner]), _MARGIN_PX)
        slope, pixels = np.hypot(*self._slopes), np.column_stack([columns, rows])
        normals = np.column_stack([one[rows, columns] for one in self._slopes])
        normals = normals / slope[rows, columns, None]
        before, peak, after = (_read(slope, pixels + step * normals) for step in (-1, 0, 1))
        offsets = (before - after) / np.minimum(2 * (before + after - 2 * peak), -1e-3)
        return pixels + offsets.clip(-0.7, 0.7)[:, None] * normals, normals


def _read(plane: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return map_coordinates(plane, [pixels[..., 1], pixels[..., 0]], order=1, mode="nearest")
