"""A live camera's lens and mount: from the rig's files, or from what its driver publishes."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict

from pes_calibration.intrinsics import Intrinsics, intrinsics_from, read_intrinsics
from pes_models.errors import InputError
from pes_models.files.yaml_file import read_model
from pes_models.robot.geometry import Pose
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.values import Home


class CameraLens:
    """The rig's `intrinsics` file outranks the driver's CameraInfo."""

    def __init__(self, camera: RigCamera) -> None:
        self._camera = camera
        self._info: Any = None
        self._known: tuple[dict[str, Any], Intrinsics] | None = None

    def add_info(self, message: Any) -> None:
        self._info = message

    @property
    def is_heard(self) -> bool:
        return bool(self._camera.intrinsics) or self._info is not None

    def of_frame(self, height: int, width: int) -> Intrinsics:
        """The lens of a frame of this size. Raises InputError if none is known."""
        lens = self._calibrated or self._published()
        lens.require_size(width, height)
        return lens

    @cached_property
    def _calibrated(self) -> Intrinsics | None:
        file = self._camera.intrinsics
        return read_intrinsics(file, self._camera.raw_topic) if file else None

    def _published(self) -> Intrinsics:
        topic = self._camera.info_topic
        if self._info is None:
            raise InputError(
                f"Nothing has arrived on {topic}. Publish it, or give the camera `intrinsics`."
            )
        fields = info_fields(self._info)
        if self._known is None or self._known[0] != fields:
            self._known = fields, intrinsics_from(fields, topic)
        return self._known[1]


def scaled_lens(lens: Intrinsics, height: int, width: int) -> Intrinsics:
    scale = np.array([[width / lens.width], [height / lens.height], [1]])
    centre = np.array([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])
    return replace(lens, width=width, height=height, matrix=(lens.matrix + centre) * scale - centre)


def info_fields(info: Any) -> dict[str, Any]:
    """What a CameraInfo says of the lens, for `intrinsics_from`."""
    keys = ("width", "height", "distortion_model", "binning_x", "binning_y")
    roi = {key: getattr(info.roi, key) for key in ("x_offset", "y_offset", "width", "height")}
    values = {key: getattr(info, key) for key in keys}
    return values | {"roi": roi, "k": list(info.k), "d": list(info.d)}


class _HandEyeFile(Home):
    model_config = ConfigDict(extra="ignore")

    mount: str
    parent_frame: str


def base_from_camera(camera: RigCamera, base_frame: str) -> Pose | None:
    """A fixed camera's pose, from its `hand_eye` file."""
    if not camera.hand_eye:
        return None
    if not Path(camera.hand_eye).is_file():
        raise InputError(f"There is no file {camera.hand_eye}. Correct the camera's `hand_eye`.")
    found = read_model(Path(camera.hand_eye), _HandEyeFile)
    if (found.mount, found.parent_frame) != ("fixed", base_frame):
        raise InputError(
            f"{camera.hand_eye} is of a {found.mount} camera in the frame '{found.parent_frame}'. "
            f"`hand_eye` takes that of a fixed one in '{base_frame}'. Leave it out, or run "
            "`pes calibrate hand-eye --mount fixed`."
        )
    return found.pose
