"""The table as a snapshot's depth shows it, which turns pixels into metres."""

from dataclasses import dataclass

import numpy as np

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.snapshot import CameraSnapshot
from pes_models.robot.preprocess import Camera

_POINTS, _TRIES = 400, 100
_FLAT_WITHIN = 0.01
"""As a share of the distance."""


@dataclass(frozen=True, eq=False)
class Table:
    """The points p of the optical frame with `plane @ p == 1`.

    Pixels are those of the square of `side` that `camera` makes of the frames of `lens`.
    """

    lens: Intrinsics
    camera: Camera
    side: int
    plane: np.ndarray

    def distance_m(self, pixel: np.ndarray, other: np.ndarray) -> float:
        """Between the places that two pixels (x, y) show. NaN above the horizon."""
        rays = self.lens.rays(
            _in_frame(np.array([pixel, other]), self.lens, self.camera, self.side)
        )
        nearness = rays @ self.plane
        first, second = rays / np.where(nearness > 0, nearness, np.nan)[:, None]
        return float(np.linalg.norm(first - second))

    def pixel_m(self, pixel: np.ndarray) -> float:
        """How much of the table a pixel spans there, in its longer direction."""
        return float(np.max([self.distance_m(pixel, pixel + step) for step in np.eye(2)]))


def find_table(seen: CameraSnapshot, camera: Camera, places: np.ndarray) -> Table | None:
    """The plane that holds most of `places`, a square mask of where objects have stood."""
    if seen.depth_mm is None or not places.any():
        return None
    rng, lens, side = np.random.default_rng(0), seen.lens, len(places)
    spots = rng.choice(np.argwhere(places)[:, ::-1], _POINTS) + rng.uniform(
        -0.49, 0.49, (_POINTS, 2)
    )
    pixels = _in_frame(spots, lens, camera, side).round()
    depths_m = seen.depth_mm[pixels[:, 1].astype(int), pixels[:, 0].astype(int)] / 1000
    points = lens.rays(pixels) * depths_m[:, None]
    points = points[points[:, 2] > 0]
    if len(points) < _POINTS / 4:
        return None
    tries = np.linalg.pinv(rng.choice(points, (_TRIES, 3))) @ np.ones(3)
    plane = tries[(np.abs(tries @ points.T - 1) < _FLAT_WITHIN).sum(axis=1).argmax()]
    for _ in range(3):
        held = points[np.abs(points @ plane - 1) < _FLAT_WITHIN]
        # A stereo camera's noise is even in 1 / depth.
        plane = np.linalg.lstsq(held / held[:, 2:], 1 / held[:, 2], rcond=None)[0]
    return Table(lens, camera, side, plane) if len(held) > len(points) / 3 else None


def _in_frame(pixels: np.ndarray, lens: Intrinsics, camera: Camera, side: int) -> np.ndarray:
    x, y, width, height = camera.region(lens.height, lens.width)
    return (pixels + 0.5) * (width, height) / side + (x - 0.5, y - 0.5)
