"""Where the located cameras are, as links of a tf tree."""

from typing import NamedTuple

import numpy as np

from pes_calibration.restore.restoration import Restoration
from pes_models.robot.geometry import Pose
from pes_ros.observation.lenses import base_from_camera
from pes_ros.rig.schema import Rig


class Placed(NamedTuple):
    """A frame's pose in its `parent`. None stands for the arm's base frame."""

    parent: str | None
    pose: Pose


def located_cameras(rig: Rig, restoration: Restoration | None = None) -> dict[str, Placed]:
    """The optical frames NAME_located, and for a camera that moved also its old NAME_restored.

    The names are our own, since a driver's frame already has a parent. `restoration` has been
    through `on_rig`.
    """
    frames = {}
    for camera in rig.cameras:
        present, old = f"{camera.ros_name}_located", f"{camera.ros_name}_restored"
        if restoration and camera.name in restoration.moved:
            # The rig's calibration may be from before the move or after it, so it is not used.
            if pose := _old_pose(restoration, camera.name):
                frames[old] = Placed(None, pose)
            if (old_from_new := restoration.locations[camera.name].old_from_new) is not None:
                frames[present] = Placed(old, _pose(old_from_new))
        elif pose := base_from_camera(camera, rig.arm.base_frame):
            frames[present] = Placed(None, pose)
    return frames


def in_base(frames: dict[str, Placed]) -> dict[str, Pose]:
    """The poses in the base frame of those frames that hang on it."""
    poses = {name: one.pose for name, one in frames.items() if one.parent is None}
    return poses | {
        name: poses[one.parent] @ one.pose for name, one in frames.items() if one.parent in poses
    }


def _old_pose(restoration: Restoration, name: str) -> Pose | None:
    """From the calibration that it had then, or that of a camera which has stayed where it was."""
    if pose := restoration.old.cameras[name].base_from_camera:
        return pose
    for other, old_from_other in restoration.locations[name].old_from_others.items():
        stayed = other in restoration.pairs and other not in restoration.moved
        if stayed and (pose := restoration.new.cameras[other].base_from_camera):
            return pose @ _pose(old_from_other).inverse()
    return None


def _pose(matrix: np.ndarray) -> Pose:
    from scipy.spatial.transform import Rotation

    return Pose(matrix[:3, 3], Rotation.from_matrix(matrix[:3, :3]).as_quat())
