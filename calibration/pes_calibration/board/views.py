"""Views of a board, and which of them are worth keeping."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from pes_calibration.intrinsics import Intrinsics
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose

MIN_VIEWS = 10
_LEAST_DISPLACEMENT = 0.02


@dataclass(frozen=True, eq=False)
class View:
    """A board in one image: corners `ids` (N,), at `points_m` (N, 3) and `pixels` (N, 2)."""

    name: str
    size: tuple[int, int]
    ids: np.ndarray
    points_m: np.ndarray
    pixels: np.ndarray
    base_from_tool: Pose | None = None

    def displacement(self, other: View) -> float:
        """How far the corners moved between two views, as a share of the image's width."""
        _, own, theirs = np.intersect1d(self.ids, other.ids, return_indices=True)
        if not len(own):
            return math.inf
        moved_px = np.linalg.norm(self.pixels[own] - other.pixels[theirs], axis=1)
        return float(moved_px.mean()) / self.size[0]

    def adds_to(self, others: Iterable[View]) -> bool:
        return all(self.displacement(other) > _LEAST_DISPLACEMENT for other in others)

    def camera_from_board(self, lens: Intrinsics) -> Pose:
        rays = lens.rays(self.pixels)[:, :2]
        seen = np.isfinite(rays).all(axis=1)
        if seen.mean() < 0.75:
            raise InputError(f"The lens model does not hold where {self.name} shows the board.")
        given = (self.points_m[seen], rays[seen], np.eye(3), np.zeros(5))
        _, rotvec, position = cv2.solvePnP(*given, flags=cv2.SOLVEPNP_SQPNP)
        rotvec, position = cv2.solvePnPRefineLM(*given, rotvec, position)
        return Pose(position.ravel(), Rotation.from_rotvec(rotvec.ravel()).as_quat())

    def misses_px(self, lens: Intrinsics, camera_from_board: Pose) -> np.ndarray:
        """Predicted minus found pixels (2N,)."""
        points = camera_from_board.rotation.apply(self.points_m)
        return (lens.project(points + camera_from_board.position) - self.pixels).ravel()


def distinct_views(views: Sequence[View], advice: str) -> list[View]:
    """The views without repeats, which feign certainty. Too few are refused, with `advice`."""
    kept: list[View] = []
    for view in views:
        if view.size != views[0].size:
            raise InputError(
                "{} is {}x{}, but {} is {}x{}. Use images of one camera at one resolution.".format(
                    view.name, *view.size, views[0].name, *views[0].size
                )
            )
        if view.adds_to(kept):
            kept.append(view)
    if len(kept) >= MIN_VIEWS:
        return kept
    if len(views) < MIN_VIEWS:
        raise InputError(f"Too few views: {len(views)} of at least {MIN_VIEWS}. {advice}")
    raise InputError(
        f"The views are too similar: only {len(kept)} of {len(views)} differ, and {MIN_VIEWS} "
        f"must. {advice}"
    )


def rms_px(misses_px: np.ndarray) -> float:
    """The root mean square distance, from interleaved x and y."""
    return math.sqrt(2 * np.mean(misses_px**2))


def worst_outlier(misses_px: Sequence[np.ndarray]) -> int | None:
    """The index of a view that fits far worse than the rest, if one can be spared."""
    errors_px = [rms_px(misses) for misses in misses_px]
    stands_out = max(errors_px) > max(3 * float(np.median(errors_px)), 0.7)
    return int(np.argmax(errors_px)) if stands_out and len(errors_px) > MIN_VIEWS else None
