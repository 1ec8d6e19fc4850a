"""The studio's true lens and camera poses, as several tests compare with them."""

import math
from dataclasses import replace

import numpy as np

from pes_models.robot.geometry import Pose
from tests.support.calibration import studio
from tests.support.calibration.studio import LENS

POINTS = np.array([[x, y, 1.0] for x in (-0.4, 0.0, 0.45) for y in (-0.3, 0.1, 0.3)])
RATIONAL = replace(
    LENS, distortion=(0.4, 0.1, 1e-3, 0, 0, 0.6, 0.1, 0), model="rational_polynomial"
)


def assert_accurate(found, mount):
    if isinstance(found, dict):
        found = Pose.from_array(found["position_m"] + found["quaternion_xyzw"])
    assert found.distance_m(studio.CAMERAS[mount]) < 0.003
    assert math.degrees(found.angle_rad(studio.CAMERAS[mount])) < 0.5


def tools(mount, sights=None):
    return studio.shaken([studio.tool_pose(mount, sight) for sight in sights or studio.shoot()[0]])
