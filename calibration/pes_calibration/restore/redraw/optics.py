"""Carries pixels between cameras, fast enough for every frame.

Depth is held as disparity, 1 / z in 1 / metres: a stereo camera's noise is even in it, a plane is
linear in it, and 0 stands for nothing.
"""

from functools import cache

import cv2
import numpy as np

from pes_calibration.intrinsics import Intrinsics

Size = tuple[int, int]
"""(height, width)."""
Window = tuple[int, int, int, int]
_NOWHERE_PX = -100.0
_AROUND = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y])


class Grid:
    """A lens at another image size, or a `window` (top, left, height, width) of that image.

    `whole` is that image's size. `rays` (3, height * width) are its pixels' points at z = 1.
    """

    def __init__(self, lens: Intrinsics, size: Size, window: Window | None = None) -> None:
        self.whole, self._window, self._lens = size, window or (0, 0, *size), lens
        self.size, corner = self._window[2:], np.array(self._window[1::-1])
        self._distorts = lens.model == "equidistant" or bool(lens.distortion.any())
        scale = np.array([size[1] / lens.width, size[0] / lens.height])
        self.focal_px = (lens.matrix.diagonal()[:2] * scale).tolist()
        self._centre_px = ((lens.matrix[:2, 2] + 0.5) * scale - 0.5 - corner).tolist()
        pixels = np.indices(self.size)[::-1].reshape(2, -1).T
        if self._distorts:
            rays = lens.rays((pixels + corner + 0.5) / scale - 0.5)
        else:
            rays = np.column_stack(
                [(pixels - self._centre_px) / self.focal_px, np.ones(len(pixels))]
            )
        self.has_ray = np.isfinite(rays[:, 0]).reshape(self.size)
        self.rays = np.ascontiguousarray(np.where(np.isfinite(rays), rays, (0, 0, 1)).T, np.float32)
        self._widest = 1.01 * float((self.rays[:2] ** 2).sum(axis=0).max())

    def cut(self, image: np.ndarray) -> np.ndarray:
        """The window's part of a whole image of any size."""
        top, left, height, width = self._window
        down, across = image.shape[0] / self.whole[0], image.shape[1] / self.whole[1]
        rows = slice(round(top * down), round((top + height) * down))
        return image[rows, round(left * across) : round((left + width) * across)]

    def pixels(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns and rows of rays (x, y, 1). OpenCV's projection is twenty times slower."""
        if self._distorts:
            x, y = self._distorted(x, y)
        (fx, fy), (cx, cy) = self.focal_px, self._centre_px
        return x * fx + cx, y * fy + cy

    def _distorted(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        r2 = x * x + y * y
        # A distortion polynomial folds rays from far outside the view back into the image.
        outside, r2 = r2 > self._widest, np.clip(r2, 1e-12, self._widest)
        k = [*self._lens.distortion.tolist(), 0.0, 0.0, 0.0]
        if self._lens.model == "equidistant":
            angle = np.arctan(np.sqrt(r2))
            a2 = angle * angle
            gain = angle * (1 + a2 * (k[0] + a2 * (k[1] + a2 * (k[2] + a2 * k[3])))) / np.sqrt(r2)
            x, y = x * gain, y * gain
        else:
            gain = 1 + r2 * (k[0] + r2 * (k[1] + r2 * k[4]))
            gain /= 1 + r2 * (k[5] + r2 * (k[6] + r2 * k[7]))
            gain += 2 * k[2] * y + 2 * k[3] * x
            x, y = x * gain + k[3] * r2, y * gain + k[2] * r2
        x[outside] = _NOWHERE_PX
        return x, y


class Landing:
    """Where points fall in a grid: at `column` and `row`, with a `disparity` there.

    `index` is that of the nearest pixel in the flattened image. It means nothing unless `inside`.
    """

    def __init__(self, grid: Grid, scaled: np.ndarray, disparity: np.ndarray | np.float32) -> None:
        """`scaled` (3, N) is each point in the grid's frame, times its `disparity` (N,)."""
        height, width = grid.size
        ahead = scaled[2] > 1e-3
        inverse = 1 / np.maximum(scaled[2], 1e-3)
        self.column, self.row = grid.pixels(scaled[0] * inverse, scaled[1] * inverse)
        self.disparity = disparity * inverse
        column, row = np.rint(self.column).astype(np.int32), np.rint(self.row).astype(np.int32)
        # Read as unsigned, a negative number is too large.
        self.inside = ahead & (column.view(np.uint32) < width) & (row.view(np.uint32) < height)
        self.index = ((row * width + column) * self.inside).astype(np.intp)

    def read(self, image: np.ndarray) -> np.ndarray:
        """The nearest value of a one-channel image for each point."""
        return image.ravel().take(self.index)


class Link:
    """Carries the pixels of one grid into another. `end_from_start` is a (4, 4) pose."""

    def __init__(self, start: Grid, end: Grid, end_from_start: np.ndarray) -> None:
        self.end = end
        self.rotation = end_from_start[:3, :3].astype(np.float32)
        self.origin = end_from_start[:3, 3:].astype(np.float32)
        self.rays = self.rotation @ start.rays

    def __call__(self, disparity: np.ndarray, index: np.ndarray | None = None) -> Landing:
        """Of every pixel of a disparity image, or of those at a flat `index`."""
        rays, chosen = self.rays, disparity.ravel()
        if index is not None:
            rays, chosen = rays.take(index, axis=1), chosen.take(index)
        return Landing(self.end, rays + self.origin * chosen, chosen)


def resized(image: np.ndarray, size: Size) -> np.ndarray:
    """By averaging. OpenCV halves an image several times faster than it does any other scale."""
    while image.shape[0] >= 4 * size[0] and not (image.shape[0] % 2 or image.shape[1] % 2):
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    how = cv2.INTER_AREA if image.shape[0] >= size[0] else cv2.INTER_LINEAR
    return image if image.shape[:2] == size else cv2.resize(image, size[::-1], interpolation=how)


@cache
def square(side: int) -> np.ndarray:
    """A kernel for OpenCV's morphology."""
    return np.ones((side, side), np.uint8)


@cache
def rings(width: int, distances_px: tuple[int, ...]) -> np.ndarray:
    """The steps (8 * distances, 1) in a flattened image from a pixel to those that ring it."""
    return np.outer(distances_px, _AROUND @ (width, 1)).reshape(-1, 1)


def grown(mask: np.ndarray, by_px: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), square(2 * by_px + 1)).view(bool)
