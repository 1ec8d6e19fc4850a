"""A folder of board images. For hand-eye, its `poses.yaml` gives the tool's pose in each."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import yaml
from pydantic import BaseModel, ConfigDict, field_validator

from pes_calibration.board.detection import BoardFinder
from pes_calibration.board.views import View
from pes_models.errors import InputError
from pes_models.files.image_file import decode_image
from pes_models.files.limits import MAX_REACH_M
from pes_models.files.output import Output
from pes_models.files.yaml_file import read_model
from pes_models.progress import Progress
from pes_models.robot.geometry import Pose

POSES_FILE = "poses.yaml"
_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp")


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    image: str
    position_m: tuple[float, float, float]
    quaternion_xyzw: tuple[float, float, float, float]

    @field_validator("position_m")
    @classmethod
    def _in_metres(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        if math.hypot(*values) > MAX_REACH_M:
            raise ValueError(f"no arm reaches {math.hypot(*values):.0f} m. Give metres")
        return values

    @field_validator("quaternion_xyzw")
    @classmethod
    def _unit_length(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        if abs((length := math.hypot(*values)) - 1) > 0.01:
            raise ValueError(f"a quaternion has length 1, not {length:.3f}")
        return tuple(value / length for value in values)


class _Poses(BaseModel):
    model_config = ConfigDict(extra="forbid")

    views: list[_Entry]


def read_views(
    folder: Path, finder: BoardFinder, arm: bool, progress: Progress
) -> tuple[list[View], list[str]]:
    """The views, and the names of the images in which the board was not found."""
    images = _posed_images(folder) if arm else dict.fromkeys(_image_names(folder))
    views, missed = [], []
    for done, (name, pose) in enumerate(images.items(), start=1):
        if view := finder.find(_read_grey(folder / name), name):
            views.append(replace(view, base_from_tool=pose))
        else:
            missed.append(name)
        progress("Finding the board", done, len(images))
    if not views:
        raise InputError(
            f"The board {finder.board.name} is in none of the {len(images)} images in {folder}. "
            "Name yours with --board, counting squares, not inner corners."
        )
    return views, missed


def write_views(output: Output, views: Sequence[View], frames: Sequence[np.ndarray]) -> None:
    """Save RGB frames so that `read_views` gives these views again."""
    entries = [
        {
            "image": view.name,
            "position_m": pose.position.tolist(),
            "quaternion_xyzw": pose.quaternion.tolist(),
        }
        for view in views
        if (pose := view.base_from_tool)
    ]
    with output.writing() as temporary:
        temporary.mkdir()
        for view, frame in zip(views, frames, strict=True):
            _, png = cv2.imencode(".png", cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
            (temporary / view.name).write_bytes(png.tobytes())
        if entries:
            text = yaml.safe_dump({"views": entries}, default_flow_style=None, width=200)
            (temporary / POSES_FILE).write_text(text)


def _image_names(folder: Path) -> list[str]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give a folder of images of the board.")
    files = [file for file in folder.iterdir() if file.suffix.lower() in _SUFFIXES]
    if not (names := sorted(file.name for file in files if not file.name.startswith("."))):
        raise InputError(f"{folder} holds no images ({', '.join(_SUFFIXES)}). Check the path.")
    return names


def _posed_images(folder: Path) -> dict[str, Pose | None]:
    path = folder / POSES_FILE
    if not path.is_file():
        raise InputError(
            f"There is no {path}. Under `views:` it lists each `image` with the tool's "
            "`position_m` and `quaternion_xyzw` in the base frame."
        )
    images: dict[str, Pose | None] = {}
    for entry in read_model(path, _Poses).views:
        if entry.image in images or not (folder / entry.image).is_file():
            problem = "twice" if entry.image in images else f"but {folder} has no such file"
            raise InputError(f"{path} names '{entry.image}' {problem}. Correct the name.")
        images[entry.image] = Pose.from_array([*entry.position_m, *entry.quaternion_xyzw])
    return images


def _read_grey(path: Path) -> np.ndarray:
    # Intrinsics belong to the sensor, so a photograph's orientation tag must not turn it.
    flags = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_IGNORE_ORIENTATION
    if (grey := decode_image(np.fromfile(path, np.uint8), str(path), flags)) is None:
        raise InputError(f"{path} is not an image that can be read. Remove or replace it.")
    return grey
