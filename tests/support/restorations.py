"""Restorations of simulated cameras from their true poses, for tests of what follows relocation."""

import numpy as np

from perception_stitching.operations.sim_snapshot import sim_snapshot
from pes_calibration.restore.location import Location
from pes_calibration.restore.restoration import Restoration


def true_pose(world, old, new):
    pose, matrix = world.camera_pose(old).inverse() @ world.camera_pose(new), np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = pose.rotation.as_matrix(), pose.position
    return matrix


def true_restoration(world, now="agentview+orbit50"):
    """A camera has become `now`, and frontview has stayed."""
    camera = now.split("+")[0]
    old = sim_snapshot(world, ["frontview", camera], 0)
    new = sim_snapshot(world, ["frontview", now], 2)
    others = {"frontview": true_pose(world, camera, "frontview")}
    moved = Location("depth", true_pose(world, camera, now), old_from_others=others)
    pairs = {"frontview": "frontview", camera: now}
    return Restoration(old, new, pairs, {"frontview": Location(None), camera: moved})
