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


def observed_fields(setup: Setup, seen: Sequence[Observation]) -> dict[str, Any]:
    """The fields of an `Episode` that its observations give."""
    names = enumerate(setup.camera_names)
    return {
        "setup": setup,
        "images": {name: np.stack([one.images[slot] for one in seen]) for slot, name in names},
        "stamps_s": np.arange(len(seen)) * setup.actions.period_s,
        "pose": np.array([one.pose.as_array() for one in seen]),
        "gripper_width_m": np.array([one.gripper_width_m for one in seen]),
    }


def assemble(setup: Setup, steps: Sequence[Step], scene: dict[str, Any], success: bool) -> Episode:
    """The steps as an episode. Its id ignores the pictures, so it is one under any cameras."""
    target = np.array([step.target.as_array() for step in steps])
    action = np.array([step.action for step in steps], dtype=np.float32)
    start = repr((setup.task, setup.actions, scene)).encode()
    return Episode(
        id=hashlib.sha256(start + target.tobytes() + action.tobytes()).hexdigest()[:16],
        **observed_fields(setup, [step.seen for step in steps]),
        target=target,
        action=action,
        success=success,
        scene=scene,
    )
