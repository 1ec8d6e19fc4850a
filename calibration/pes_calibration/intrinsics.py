"""A camera's lens model, and the YAML files in which ROS and OpenCV keep one."""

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
    ValidationError,
)

from pes_models.errors import InputError, require_choice
from pes_models.limits import MAX_FRAME_SIDE
from pes_models.yaml_limits import read_yaml, require_bounded

COEFFICIENTS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}
_OTHER_NAMES = {"fisheye": "equidistant", "rational": "rational_polynomial"}
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-6)


@dataclass(frozen=True, eq=False)
class Intrinsics:
    """`matrix` (3, 3) is in pixels. `distortion` is in OpenCV's order for the ROS `model`.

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


def intrinsics_yaml(lens: Intrinsics, camera_name: str) -> str:
    """The file that ROS drivers load through `camera_info_url`."""

    def block(values: np.ndarray) -> dict[str, Any]:
        rows, columns = values.shape
        return {"rows": rows, "cols": columns, "data": values.round(9).ravel().tolist()}

    content = {
        "image_width": lens.width,
        "image_height": lens.height,
        "camera_name": camera_name,
        "camera_matrix": block(lens.matrix),
        "distortion_model": lens.model,
        "distortion_coefficients": block(lens.distortion[None]),
        "rectification_matrix": block(np.eye(3)),
        "projection_matrix": block(np.column_stack([lens.matrix, np.zeros(3)])),
    }
    return yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=200)


def read_intrinsics(path: str | Path) -> Intrinsics:
    """From ROS CameraInfo YAML, an echoed CameraInfo message, or OpenCV's FileStorage YAML."""
    return intrinsics_from(_first_document(Path(path)), str(path))


def intrinsics_from(values: dict[str, Any], origin: str) -> Intrinsics:
    """From the fields of such a file or message. `origin` names it in a refusal."""
    try:
        return _File.model_validate(values).intrinsics()
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        if isinstance(problem["input"], str):
            cause += f" (found '{problem['input']}')"
        raise InputError(
            f"{origin}: {cause}. Give a ROS CameraInfo or OpenCV calibration file, such as "
            "`pes calibrate intrinsics` writes."
        ) from None
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def _first_document(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no calibration file {path}. Check the path.")
    # OpenCV's first line is not YAML. The base loader passes over its tags, and keeps text.
    content = read_yaml(path).replace(b"%YAML:", b"#", 1)
    try:
        require_bounded(content, path)
        document = next(yaml.load_all(content, yaml.BaseLoader), None)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid UTF-8 YAML: {error}") from None
    if not isinstance(document, dict):
        raise InputError(f"{path} must hold `key: value` lines, as a CameraInfo YAML file does.")
    return document


def _flat(value: Any) -> Any:
    """A matrix is written as rows, cols and data, as one list, or as a list of rows."""
    value = value.get("data") if isinstance(value, dict) else value
    if isinstance(value, list) and len(value) < 20 and all(isinstance(row, list) for row in value):
        return [number for row in value for number in row]
    return value


_Numbers = Annotated[list[float], BeforeValidator(_flat)]


class _File(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, str_strip_whitespace=True, str_to_lower=True)

    width: int = Field(
        gt=0,
        le=MAX_FRAME_SIDE,
        validation_alias=AliasChoices("image_width", "width", AliasPath("cameraResolution", 0)),
    )
    height: int = Field(
        gt=0,
        le=MAX_FRAME_SIDE,
        validation_alias=AliasChoices("image_height", "height", AliasPath("cameraResolution", 1)),
    )
    matrix: _Numbers = Field(
        min_length=9,
        max_length=9,
        validation_alias=AliasChoices("camera_matrix", "cameraMatrix", "k", "K"),
    )
    distortion: _Numbers = Field(
        validation_alias=AliasChoices(
            "distortion_coefficients", "dist_coeffs", "distCoeffs", "d", "D"
        )
    )
    distortion_model: str = ""
    fisheye_model: bool | None = None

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
        return Intrinsics(
            self.width, self.height, np.reshape(self.matrix, (3, 3)), distortion, model
        )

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
