"""A snapshot: what the cameras see at one time, with their intrinsics and any depth."""

from dataclasses import dataclass

import numpy as np

from pes_calibration.intrinsics import Intrinsics
from pes_models.robot.geometry import Pose
from pes_models.robot.preprocess import Camera


@dataclass(frozen=True, eq=False)
class CameraSnapshot:
    """One camera's part. `color` and `depth_mm` are as in `Frame`, at the size of `lens`.

    `base_from_camera` is a fixed camera's hand-eye calibration, where the rig has one. With
    `known_through`, only the image that this camera prepares of `color` is real.
    """

    color: np.ndarray
    depth_mm: np.ndarray | None
    lens: Intrinsics
    on_wrist: bool = False
    base_from_camera: Pose | None = None
    known_through: Camera | None = None


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The cameras by name. They are in slot order if `ordered`, which one made by hand is not."""

    cameras: dict[str, CameraSnapshot]
    ordered: bool = True
    tool_pose: Pose | None = None
    gripper_width_m: float | None = None
