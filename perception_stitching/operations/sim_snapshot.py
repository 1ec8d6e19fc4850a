"""A snapshot of a simulated world's cameras."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_calibration.restore.snapshot_folder import snapshot_files
from pes_models.dataset.snapshot_files import NewSnapshot
from pes_sim.rendering.cameras import WRIST_CAMERA

if TYPE_CHECKING:
    from pes_sim.world import World

FRAME_SIZE = (480, 640)


def sim_snapshot(world: "World", cameras: Sequence[str], placement: int) -> Snapshot:
    """With the objects at that placement, and the arm at home, as a robot's would be."""
    world.reset(placement)
    world.home()
    height, width = FRAME_SIZE
    views = {
        name: CameraSnapshot(
            *world.frame_with_depth(name, FRAME_SIZE),
            Intrinsics(width, height, world.intrinsics(name, FRAME_SIZE), np.zeros(5)),
            on_wrist=name.split("+")[0] == WRIST_CAMERA,
        )
        for name in cameras
    }
    return Snapshot(views, tool_pose=world.pose(), gripper_width_m=world.gripper_width_m())


def dataset_snapshot(world: "World") -> NewSnapshot:
    """The one snapshot that serves every episode of the world's set-up."""
    return NewSnapshot(snapshot_files(sim_snapshot(world, world.setup.camera_names, 0)))
