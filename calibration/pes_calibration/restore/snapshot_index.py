"""What is stored of a snapshot besides its pictures, in a folder or in a restoration file."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict
from typing_extensions import Self

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_models.robot.geometry import Pose


def _valid_pose(values: tuple[float, ...]) -> tuple[float, ...]:
    if len(values) != 7 or not Pose.from_array(values).is_valid():
        raise ValueError("a pose is x, y, z and a quaternion of unit length")
    return values


_StoredPose = Annotated[tuple[float, ...], AfterValidator(_valid_pose)]


class Pictures(NamedTuple):
    """The part of a `CameraSnapshot` that each format stores in its own way."""

    color: np.ndarray
    depth_mm: np.ndarray | None
    lens: Intrinsics


class CameraEntry(BaseModel):
    name: str
    on_wrist: bool = False
    base_from_camera: _StoredPose | None = None


class SnapshotIndex(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    cameras: Sequence[CameraEntry]
    tool_pose: _StoredPose | None = None
    gripper_width_m: float | None = None

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        cameras = [
            CameraEntry(
                name=name, on_wrist=one.on_wrist, base_from_camera=_stored(one.base_from_camera)
            )
            for name, one in snapshot.cameras.items()
        ]
        pose, width_m = _stored(snapshot.tool_pose), snapshot.gripper_width_m
        return cls(cameras=cameras, tool_pose=pose, gripper_width_m=width_m)

    def snapshot(self, pictures: Sequence[Pictures], ordered: bool) -> Snapshot:
        """With `pictures` for each of its `cameras`."""
        cameras = {
            entry.name: CameraSnapshot(*own, entry.on_wrist, _pose(entry.base_from_camera))
            for entry, own in zip(self.cameras, pictures, strict=True)
        }
        return Snapshot(cameras, ordered, _pose(self.tool_pose), self.gripper_width_m)


def _stored(pose: Pose | None) -> tuple[float, ...] | None:
    return None if pose is None else tuple(pose.as_array().tolist())


def _pose(values: tuple[float, ...] | None) -> Pose | None:
    return None if values is None else Pose.from_array(values)
