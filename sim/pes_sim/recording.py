"""Turns steps in a world into an episode."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pes_models.dataset.episode import Episode, Setup
from pes_models.robot.geometry import Pose
from pes_models.robot.observation import Observation


@dataclass(frozen=True)
class Step:
    """What was seen, the pose that was then commanded, and the label to learn."""

    seen: Observation
    target: Pose
    action: np.ndarray


def assemble(setup: Setup, steps: Sequence[Step], scene: dict[str, Any], success: bool) -> Episode:
    """The id comes from the start and the commands, so it is the same under any cameras."""
    target = np.array([step.target.as_array() for step in steps])
    action = np.array([step.action for step in steps], dtype=np.float32)
    start = repr((setup.task, setup.actions, scene)).encode()
    return Episode(
        id=hashlib.sha256(start + target.tobytes() + action.tobytes()).hexdigest()[:16],
        setup=setup,
        images={
            name: np.stack([step.seen.images[slot] for step in steps])
            for slot, name in enumerate(setup.camera_names)
        },
        stamps_s=np.arange(len(steps)) * setup.actions.period_s,
        pose=np.array([step.seen.pose.as_array() for step in steps]),
        gripper_width_m=np.array([step.seen.gripper_width_m for step in steps]),
        target=target,
        action=action,
        success=success,
        scene=scene,
    )
