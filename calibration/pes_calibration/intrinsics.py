"""A camera's lens model, and what the fields of a calibration say of it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
import yaml
from pydantic import (
    AliasChoices,
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    ValidationError,
)

from pes_calibration.calibration_file import camera_fields
from pes_models.errors import InputError, require_choice
from pes_models.files.limits import MAX_FRAME_SIDE

COEFFICIENTS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}
_OTHER_NAMES = {
    **dict.fromkeys(("fisheye", "equi"), "equidistant"),
    **dict.fromkeys(("radtan", "radial-tangential", "none"), "plumb_bob"),
    "rational": "rational_polynomial",
}
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-6)


@dataclass(frozen=True, eq=False)
class Intrinsics:
    """A lens: `matrix` (3, 3) in pixels, and `distortion` in OpenCV's order for the ROS `model`.

    Points are in the optical frame: x right, y down, z forward.
    """

    width: int
    height: int
    matrix: np.ndarray
    distortion: np.ndarray
    model: str = "plumb_bob"

    def project(self, points: np.ndarray) -> np.ndarray:
        """The pixels (N, 2) at which points (N, 3) appear."""
        lens: Any = cv2.fisheye if self.model == "equidistant" else cv2
        points, zero = np.array(points, np.float64).reshape(-1, 1, 3), np.zeros(3)
        return lens.projectPoints(points, zero, zero, self.matrix, self.distortion)[0][:, 0]

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """The points (N, 3) at z = 1 that pixels (N, 2) see. NaN where the model has none."""
        given = (np.array(pixels, np.float64).reshape(-1, 1, 2), self.matrix, self.distortion)
        if self.model == "equidistant":
            flat = cv2.fisheye.undistortPoints(*given, criteria=_UNTIL_EXACT)
        else:
            flat = cv2.undistortPointsIter(*given, np.eye(3), np.eye(3), _UNTIL_EXACT)
        rays = np.column_stack([flat[:, 0], np.ones(len(flat))])
        rays[~(np.linalg.norm(self.project(rays) - pixels, axis=1) < 0.1)] = np.nan
        return rays

    def require_size(self, width: int, height: int) -> None:
        if (width, height) != (self.width, self.height):
            raise InputError(
                f"The image is {width}x{height}, but the intrinsics are for "
                f"{self.width}x{self.height}. Set the camera to that resolution, or run "
                "`pes calibrate intrinsics` at this one."
            )


def same_lens(old: Intrinsics, new: Intrinsics) -> bool:
    """Whether they differ by no more than two calibrations of one camera may."""
    return (
        (old.width, old.height, old.model) == (new.width, new.height, new.model)
        and np.allclose(old.matrix, new.matrix, rtol=0, atol=0.001 * old.width)
        and np.allclose(old.distortion, new.distortion, rtol=0, atol=0.005)
    )


def intrinsics_yaml(lens: Intrinsics, camera_name: str) -> str:
    """The file that ROS drivers load through `camera_info_url`."""
    content = intrinsics_fields(lens, camera_name)
    return yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=200)


def intrinsics_fields(lens: Intrinsics, camera_name: str) -> dict[str, Any]:
    """The content of that file as JSON values, which `intrinsics_from` reads."""

    def block(values: np.ndarray) -> dict[str, Any]:
        rows, columns = values.shape
        return {"rows": rows, "cols": columns, "data": values.round(9).ravel().tolist()}

    return {
        "image_width": lens.width,
        "image_height": lens.height,
        "camera_name": camera_name,
        "camera_matrix": block(lens.matrix),
        "distortion_model": lens.model,
        "distortion_coefficients": block(lens.distortion[None]),
        "rectification_matrix": block(np.eye(3)),
        "projection_matrix": block(np.column_stack([lens.matrix, np.zeros(3)])),
    }


def read_intrinsics(path: str | Path, topic: str | None = None) -> Intrinsics:
    """Read a lens from a file of ROS, Kalibr or OpenCV. docs/hardware.md lists them.

    Of several cameras it takes the one that `FILE#NAME` names, or else the one on `topic`.
    """
    return intrinsics_from(camera_fields(path, topic), str(path))


def intrinsics_from(values: dict[str, Any], origin: str) -> Intrinsics:
    """A lens from the fields of such a file or message. `origin` names it in a refusal."""
    try:
        return _File.model_validate(_as_ros(values)).intrinsics()
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        if isinstance(problem["input"], str):
            cause += f" (found '{problem['input']}')"
        raise InputError(
            f"{origin}: {cause}. Give a calibration file of ROS, Kalibr or OpenCV, such as "
            "`pes calibrate intrinsics` writes."
        ) from None
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def _as_ros(values: dict[str, Any]) -> dict[str, Any]:
    """Kalibr gives a projection and its parameters in place of a matrix."""
    if "intrinsics" not in values:
        # camera_calibration gave the distortion model under this key in 2020.
        older = values.get("camera_model")
        return {"distortion_model": older} | values if older in [*COEFFICIENTS] else values
    if (projection := str(values.get("camera_model", "pinhole")).lower()) != "pinhole":
        raise InputError(
            f"the camera model '{projection}' is not supported. Run Kalibr with pinhole-radtan or "
            "pinhole-equi, or use `pes calibrate intrinsics`."
        )
    if not (isinstance(values["intrinsics"], list) and len(values["intrinsics"]) == 4):
        raise InputError("the intrinsics of a pinhole camera are [fu, fv, pu, pv]. Correct them.")
    fx, fy, cx, cy = values["intrinsics"]
    return values | {"camera_matrix": [fx, 0, cx, 0, fy, cy, 0, 0, 1]}


def _flat(value: Any) -> Any:
    """A matrix is written as rows, cols and data, as one list, or as a list of rows."""
    value = value.get("data") if isinstance(value, dict) else value
    if isinstance(value, list) and len(value) < 20 and all(isinstance(row, list) for row in value):
        return [number for row in value for number in row]
    return value


_Numbers = Annotated[list[float], BeforeValidator(_flat)]


def _side(name: str, index: int) -> Any:
    pairs = (AliasPath(key, index) for key in ("cameraResolution", "resolution"))
    return Field(
        gt=0, le=MAX_FRAME_SIDE, validation_alias=AliasChoices(f"image_{name}", name, *pairs)
    )


class _Region(BaseModel):
    x_offset: NonNegativeInt = 0
    y_offset: NonNegativeInt = 0
    width: NonNegativeInt = 0
    height: NonNegativeInt = 0


class _File(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, str_strip_whitespace=True, str_to_lower=True)

    width: int = _side("width", 0)
    height: int = _side("height", 1)
    matrix: _Numbers = Field(
        min_length=9,
        max_length=9,
        validation_alias=AliasChoices("camera_matrix", "cameraMatrix", "k", "K"),
    )
    distortion: _Numbers = Field(
        validation_alias=AliasChoices(
            "distortion_coefficients", "distortion_coeffs", "dist_coeffs", "distCoeffs", "d", "D"
        )
    )
    distortion_model: str = ""
    fisheye_model: bool | None = None
    binning_x: NonNegativeInt = 0
    binning_y: NonNegativeInt = 0
    roi: _Region = _Region()

    def intrinsics(self) -> Intrinsics:
        fx, _, cx, below_fx, fy, cy, *last_row = self.matrix
        if min(fx, fy) <= 0 or [below_fx, *last_row] != [0, 0, 0, 1]:
            raise InputError(
                f"the camera matrix is {self.matrix}, not [fx, 0, cx, 0, fy, cy, 0, 0, 1] with "
                "positive focal lengths. Calibrate with `pes calibrate intrinsics`."
            )
        if not (0 < cx < self.width and 0 < cy < self.height):
            raise InputError(
                f"the principal point ({cx:g}, {cy:g}) lies outside the {self.width}x{self.height} "
                "image. Give the resolution at which the camera was calibrated."
            )
        model, given = self._model(), self.distortion
        count = COEFFICIENTS[model]
        if any(given[count:]) or 0 < len(given) < (4 if model == "plumb_bob" else count):
            raise InputError(
                f"the model {model} has {count} distortion coefficients, not {len(given)}. "
                f"Correct distortion_model, or calibrate with one of {', '.join(COEFFICIENTS)}."
            )
        distortion = np.array([*given, *[0.0] * count][:count])
        return Intrinsics(*self._published(), distortion, model)

    def _published(self) -> tuple[int, int, np.ndarray]:
        """The size and matrix of the images. A CameraInfo's own are those of the whole sensor."""
        roi, across, down = self.roi, self.binning_x or 1, self.binning_y or 1
        width, height = roi.width or self.width, roi.height or self.height
        fits = roi.x_offset + width <= self.width and roi.y_offset + height <= self.height
        if not fits or across > width or down > height:
            raise InputError(
                f"its roi or binning does not fit the {self.width}x{self.height} sensor. "
                "Correct them, or set them to 0."
            )
        matrix = np.reshape(self.matrix, (3, 3))
        matrix[:2, 2] -= roi.x_offset, roi.y_offset
        return width // across, height // down, matrix / [[across], [down], [1]]

    def _model(self) -> str:
        if name := self.distortion_model:
            return require_choice("distortion_model", _OTHER_NAMES.get(name, name), COEFFICIENTS)
        if self.fisheye_model:
            return "equidistant"
        if len(self.distortion) == 4 and self.fisheye_model is None:
            raise InputError(
                "4 distortion coefficients fit both a fisheye and an ordinary lens. Add the line "
                "`distortion_model: equidistant` or `distortion_model: plumb_bob`."
            )
        return "rational_polynomial" if any(self.distortion[5:]) else "plumb_bob"
