"""The topics of an exported bag.

All lie in a namespace of their own, so that playing the bag commands no arm and feeds no gate.
"""

import re

from pes_models.dataset.episode import Setup

POSE = "/episode/pose"
TARGET = "/episode/target"
GRIPPER = "/episode/gripper"
ACTION = "/episode/action"
SIDECAR = "/episode/perception_stitching"
_LONGEST_NAME = 100


def image_topics(setup: Setup) -> dict[str, str]:
    """A valid topic of its own for each camera, whatever its name."""
    names: list[str] = []
    for slot, camera in enumerate(setup.cameras, start=1):
        name = "_".join(re.findall(r"[A-Za-z0-9]+", camera.name[:_LONGEST_NAME]))
        name = name if name[:1].isalpha() else f"camera{name}"
        while name in names:
            name += f"_{slot}"
        names.append(name)
    return {
        camera: f"/episode/cameras/{name}/image_raw"
        for camera, name in zip(setup.camera_names, names, strict=True)
    }
