"""What a policy may see: nothing that a real robot lacks."""

from dataclasses import dataclass

import numpy as np

from pes_models.robot.geometry import Pose


@dataclass(frozen=True, eq=False)
class Observation:
    """One prepared uint8 RGB image per slot, and the tool's state in the base frame.

    `target` is the pose that the arm was last sent to, where the caller knows it.
    """

    images: tuple[np.ndarray, ...]
    pose: Pose
    gripper_width_m: float
    target: Pose | None = None
