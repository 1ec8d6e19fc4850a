"""Camera names such as `agentview+orbit50`: a robosuite camera, then any number of shifts."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from pes_models.errors import InputError, suggestion
from pes_models.robot.camera_shifts import PIXEL_SHIFTS

FIXED_CAMERAS = ("frontview", "agentview", "sideview", "birdview", "robot0_robotview")
"""Those of robosuite's table arena."""
WRIST_CAMERA = "robot0_eye_in_hand"
_ORBIT = re.compile(r"orbit(-?\d{1,6}(?:\.\d+)?)")


@dataclass(frozen=True)
class View:
    """A robosuite camera, turned anticlockwise (seen from above) about the task's pivot.

    The renderer draws that much. The `pixel_shifts` are then made on its picture, in order.
    """

    camera: str
    orbit_rad: float = 0.0
    pixel_shifts: tuple[str, ...] = ()


def parse_camera(name: str, fixed: Sequence[str] = FIXED_CAMERAS) -> View:
    """The view that a camera's name stands for. `fixed` names the arena's fixed cameras."""
    camera, *shifts = name.split("+")
    if camera not in (valid := (*fixed, WRIST_CAMERA)):
        raise InputError(f"This task's arena has no camera '{camera}'. {suggestion(camera, valid)}")
    orbit_deg = 0.0
    for shift in shifts:
        if shift in PIXEL_SHIFTS:
            continue
        orbit = _ORBIT.fullmatch(shift)
        if not orbit:
            raise InputError(
                f"Unknown shift '{shift}' in camera '{name}'. "
                f"{suggestion(shift, ['orbit<degrees>', *PIXEL_SHIFTS])} "
                f"Example: {FIXED_CAMERAS[1]}+orbit-20+blur."
            )
        if camera == WRIST_CAMERA:
            raise InputError(f"'{camera}' rides on the wrist and cannot orbit. Use a fixed camera.")
        orbit_deg += float(orbit[1])
    on_pixels = tuple(shift for shift in shifts if shift in PIXEL_SHIFTS)
    return View(camera, math.radians(orbit_deg), on_pixels)


def parse_cameras(names: Sequence[str], fixed: Sequence[str] = FIXED_CAMERAS) -> dict[str, View]:
    """Each name's view. A name that is given twice is refused."""
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Camera '{name}' is named twice. Name each camera once.")
    return {name: parse_camera(name, fixed) for name in names}
