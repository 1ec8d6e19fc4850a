"""Fits a camera's intrinsics to views of a board."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from scipy.optimize import approx_fprime

from pes_calibration.board.views import View, distinct_views, rms_px, worst_outlier
from pes_calibration.intrinsics import COEFFICIENTS, Intrinsics
from pes_calibration.uncertainty import standard_errors
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose

_ADVICE = (
    "Show the board near and far, in every corner of the image, and tilted by about 30 degrees "
    "to the left, right, top and bottom."
)
_MIN_TILT_DEG = 20
_MAX_FOCAL_ERROR = 0.004
_MAX_MISS = 0.002
_PARTS = [f"{y} {x}" for y in ("top", "middle", "bottom") for x in ("left", "centre", "right")]
_PINHOLE = ([0, 1, 0, 1], [0, 1, 2, 2])


@dataclass(frozen=True, eq=False)
class LensFit:
    """A fitted lens. `focal_error` is the focal length's standard error, as a share of it."""

    lens: Intrinsics
    views: list[View]
    outliers: list[str]
    error_px: float
    focal_error: float
    warnings: list[str]


def fit_lens(views: Sequence[View], model: str = "plumb_bob") -> LensFit:
    """Fit a lens. Views that leave the focal length in doubt by about 1% are refused."""
    kept, outliers = distinct_views(views, _ADVICE), []
    if len(empty := _empty_parts(kept)) > 2:
        raise InputError(
            f"The views are too similar: the board never shows at the {', '.join(empty)} of the "
            "image, so the distortion there is unknown. Add views there."
        )
    while True:
        lens = _calibrate(kept, model)
        poses = [view.camera_from_board(lens) for view in kept]
        misses = [view.misses_px(lens, pose) for view, pose in zip(kept, poses, strict=True)]
        if (worst := worst_outlier(misses)) is None:
            break
        outliers.append(kept.pop(worst).name)
    error_px = rms_px(np.concatenate(misses))
    if not error_px < max(1.0, _MAX_MISS * lens.width):
        raise InputError(
            f"The {model} model misses the corners by {error_px:.1f} pixels. Keep the board flat, "
            "still and in focus, and switch autofocus off. For a wide lens try --model equidistant."
        )
    _require_tilt(poses)
    if not (focal_error := _focal_error(lens, kept, poses, misses)) < _MAX_FOCAL_ERROR:
        raise InputError(
            f"The views are too similar or too distant: they leave the focal length in doubt by "
            f"{2.5 * focal_error:.1%}. {_ADVICE}"
        )
    warnings = [f"The board never shows at the {part} of the image." for part in empty]
    if not _holds_everywhere(lens):
        warnings.append("The model fails in the image's corners. Add views there.")
    return LensFit(lens, kept, outliers, error_px, focal_error, warnings)


def _calibrate(views: Sequence[View], model: str) -> Intrinsics:
    size = views[0].size
    points_m = [view.points_m[None].astype(np.float32) for view in views]
    pixels = [view.pixels[None].astype(np.float32) for view in views]

    def solved(solve: Any, flags: int) -> Intrinsics:
        _, matrix, distortion, *_ = solve(points_m, pixels, size, None, None, flags=flags)
        return Intrinsics(*size, matrix, distortion.ravel()[: COEFFICIENTS[model]], model)

    try:
        if model == "equidistant":
            flags = cv2.fisheye.CALIB_RECOMPUTE_EXTRINSIC | cv2.fisheye.CALIB_FIX_SKEW
            return solved(cv2.fisheye.calibrate, flags)
        flags = cv2.CALIB_RATIONAL_MODEL if model == "rational_polynomial" else 0
        if _holds_everywhere(full := solved(cv2.calibrateCamera, flags)):
            return full
        # The highest term runs wild beyond the last corner that was seen.
        return solved(cv2.calibrateCamera, flags | cv2.CALIB_FIX_K3 | cv2.CALIB_FIX_K6)
    except cv2.error:
        raise InputError(f"No {model} model fits these views. {_ADVICE}") from None


def _holds_everywhere(lens: Intrinsics) -> bool:
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * (lens.width - 1, lens.height - 1)
    return bool(np.isfinite(lens.rays(corners)).all())


def _empty_parts(views: Sequence[View]) -> list[str]:
    thirds = np.concatenate([view.pixels * 3 // view.size for view in views])
    reached = set(thirds @ (1, 3))
    return [part for index, part in enumerate(_PARTS) if index not in reached]


def _require_tilt(poses: Sequence[Pose]) -> None:
    """Parallel boards cannot tell a longer lens from a nearer board."""
    normals = np.array([pose.rotation.apply([0, 0, 1]) for pose in poses])
    tilt_deg = np.degrees(np.arccos(np.clip((normals @ normals.T).min(), -1, 1)))
    if tilt_deg < _MIN_TILT_DEG:
        raise InputError(
            f"The views are too similar: the board's tilt varies by {tilt_deg:.0f} degrees, and "
            f"must by {_MIN_TILT_DEG}. {_ADVICE}"
        )


def _focal_error(
    lens: Intrinsics, views: Sequence[View], poses: Sequence[Pose], misses: Sequence[np.ndarray]
) -> float:
    def nudged(step: np.ndarray, view: View, pose: Pose) -> np.ndarray:
        matrix = lens.matrix.copy()
        matrix[_PINHOLE] *= 1 + step[6:10]
        changed = replace(lens, matrix=matrix, distortion=lens.distortion + step[10:])
        return view.misses_px(changed, pose.moved(step[:3], step[3:6]))

    jacobians = []
    for view, pose in zip(views, poses, strict=True):
        slopes = approx_fprime(np.zeros(10 + len(lens.distortion)), nudged, 1e-7, view, pose)
        of_pose, of_lens = slopes[:, :6], slopes[:, 6:]
        # What another board pose would explain as well says nothing about the lens.
        jacobians.append(of_lens - of_pose @ np.linalg.lstsq(of_pose, of_lens, rcond=None)[0])
    groups = np.repeat(np.arange(len(views)), [len(own) for own in misses])
    return float(standard_errors(np.vstack(jacobians), np.concatenate(misses), groups)[:2].max())
