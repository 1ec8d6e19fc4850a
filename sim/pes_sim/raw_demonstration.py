"""A demonstration as robosuite stores it: simulator states, and no images."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class RawDemonstration:
    """T steps of MuJoCo's state, each with the action that followed it.

    Attributes:
        states: (T, 1 + nq + nv) time, positions and velocities.
        actions: (T, columns) as recorded.
        joints: The model's joints, in the order of the state, as (name, type).
        fixtures: The pose (7,) in the world of each object that is fixed where it was placed.
        body_positions_m: Where the model has the robot's base, and the table or the bins.
    """

    name: str
    held_out: bool | None
    states: np.ndarray
    actions: np.ndarray
    joints: list[tuple[str, str]]
    half_sizes_m: dict[str, list[float]]
    fixtures: dict[str, list[float]]
    body_positions_m: dict[str, list[float]]
