"""Camera names such as `agentview+orbit50`: a robosuite camera, then any number of shifts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from pes_models.errors import InputError, suggestion
from pes_models.robot.camera_shifts import PIXEL_SHIFTS

FIXED_CAMERAS = ("frontview", "agentview", "sideview", "birdview", "robot0_robotview")
"""Those of robosuite's table arena."""
WRIST_CAMERA = "robot0_eye_in_hand"
FOV_RANGE_DEG = (10, 120)
# A MuJoCo camera looks along -z, with x to its right and y up.
_TURNS = {"tilt": "x", "pan": "y", "roll": "z"}
_SLIDES = {"back": (0, 0, 1), "left": (-1, 0, 0)}
_IN_THE_WORLD = {"orbit": "orbit", "up": "be raised"}
_UNITS = dict.fromkeys(("orbit", *_TURNS, "fov"), "degrees") | dict.fromkeys(("up", *_SLIDES), "cm")
_WITH_AMOUNT = re.compile(rf"({'|'.join(_UNITS)})(-?\d{{1,6}}(?:\.\d+)?)")
_WITHOUT_DEPTH = ("rgb", "zoom", "fisheye")
"""The last two move the colour's pixels, so that depth would no longer line up with them."""


@dataclass(frozen=True)
class Viewpoint:
    """A robosuite camera after its `moves`, each a shift's name and amount, and with its lens."""

    camera: str
    moves: tuple[tuple[str, float], ...] = ()
    fov_deg: float | None = None

    def placed(
        self, position: np.ndarray, axes: np.ndarray, pivot_m: Sequence[float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """From where the camera is mounted (3,) and its axes (3, 3), to the same after the moves.

        Orbits are anticlockwise as seen from above, about the vertical through `pivot_m` (x, y).
        """
        pivot = np.array([*pivot_m, 0.0])
        for kind, amount in self.moves:
            if kind == "orbit":
                turn = Rotation.from_euler("z", amount, degrees=True).as_matrix()
                position, axes = pivot + turn @ (position - pivot), turn @ axes
            elif kind in _TURNS:
                axes = axes @ Rotation.from_euler(_TURNS[kind], amount, degrees=True).as_matrix()
            else:
                way = axes @ _SLIDES[kind] if kind in _SLIDES else np.array([0, 0, 1])
                position = position + way * amount / 100
        return position, axes


@dataclass(frozen=True)
class View:
    """A simulated camera. The `pixel_shifts` are made, in order, on what its viewpoint shows."""

    viewpoint: Viewpoint
    pixel_shifts: tuple[str, ...] = ()
    has_depth: bool = True


def parse_camera(name: str, fixed: Sequence[str] = FIXED_CAMERAS) -> View:
    """The view that a camera's name stands for. `fixed` names the arena's fixed cameras."""
    camera, *shifts = name.split("+")
    if camera not in (valid := (*fixed, WRIST_CAMERA)):
        raise InputError(f"This task's arena has no camera '{camera}'. {suggestion(camera, valid)}")
    amounts = [_amount(shift, name) for shift in shifts if shift not in (*PIXEL_SHIFTS, "rgb")]
    for kind, amount in amounts:
        if camera == WRIST_CAMERA and kind in _IN_THE_WORLD:
            raise InputError(
                f"'{camera}' rides on the wrist and cannot {_IN_THE_WORLD[kind]}. "
                "Use a fixed camera."
            )
        if kind == "fov" and not FOV_RANGE_DEG[0] <= amount <= FOV_RANGE_DEG[1]:
            raise InputError(
                f"Camera '{name}' has a field of view of {amount:g} degrees. "
                f"Give one from {FOV_RANGE_DEG[0]} to {FOV_RANGE_DEG[1]}."
            )
    moves = tuple(move for move in amounts if move[0] != "fov")
    return View(
        Viewpoint(camera, moves, dict(amounts).get("fov")),
        pixel_shifts=tuple(shift for shift in shifts if shift in PIXEL_SHIFTS),
        has_depth=not any(shift in _WITHOUT_DEPTH for shift in shifts),
    )


def parse_cameras(names: Sequence[str], fixed: Sequence[str] = FIXED_CAMERAS) -> dict[str, View]:
    """Each name's view. A name that is given twice is refused."""
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Camera '{name}' is named twice. Name each camera once.")
    return {name: parse_camera(name, fixed) for name in names}


def _amount(shift: str, name: str) -> tuple[str, float]:
    if found := _WITH_AMOUNT.fullmatch(shift):
        return found[1], float(found[2])
    valid = [*(f"{kind}<{unit}>" for kind, unit in _UNITS.items()), "rgb", *PIXEL_SHIFTS]
    raise InputError(
        f"Unknown shift '{shift}' in camera '{name}'. {suggestion(shift, valid)} "
        f"Example: {FIXED_CAMERAS[1]}+orbit-20+blur."
    )
