"""The real shelf views with their poses, and parts of snapshots."""

import json
from dataclasses import replace

import numpy as np

from tests.support.paths import RECORDINGS

SHELF = RECORDINGS / "shelf_rgbd"


def shelf_truth(old, new):
    """`old_from_new` by the robot that carried the camera. Good to about 1 cm and 2 degrees."""
    poses = json.loads((SHELF / "poses.json").read_text())["world_from_camera"]
    return np.linalg.inv(poses[old]) @ poses[new]


def only(snapshot, name, **changes):
    """The snapshot with just that camera, whose fields may be changed."""
    return replace(snapshot, cameras={name: replace(snapshot.cameras[name], **changes)})
