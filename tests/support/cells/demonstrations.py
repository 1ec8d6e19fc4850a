"""Demonstrations on the stand-in arm, for sessions to replay."""

import numpy as np

from pes_models.dataset.episode import Episode
from tests.support.stand_ins.arm import HOME, Cube, StandInArm
from tests.support.synthetic import write_dataset


def demonstrate(setup, arm, legs, seed=0):
    """From home, each of `legs` is (the goal, whether the gripper is closed, the steps)."""
    rows, target = [], HOME
    for goal, closed, steps in legs:
        for _ in range(steps):
            target = target.toward(goal, 0.008, 0.1)
            rows.append((arm.pose().as_array(), arm.gripper_width_m(), target.as_array(), closed))
            arm.command(target, closed)
            arm.advance(0.05)
    pose, width, targets, closed = map(np.array, zip(*rows, strict=True))
    action = np.zeros((len(rows), 7), np.float32)
    action[:, 6] = 2.0 * closed - 1
    size = setup.cameras[0].size
    images = np.random.default_rng(seed).integers(190, 211, (len(rows), size, size, 3), np.uint8)
    stamps = 0.05 * np.arange(len(rows))
    return Episode(
        setup, dict.fromkeys(setup.camera_names, images), stamps, pose, width, targets, action
    )


def short_demonstrations(folder, rig):
    """The first ends with a cube in the air, and the second only reaches."""
    if not folder.exists():
        lifted, beside = HOME.moved((0, 0, 0.04)), HOME.moved((0.05, 0, 0))
        episodes = [
            demonstrate(
                rig.setup,
                StandInArm(cube=Cube(HOME.position.copy()), gripper_s=0.3, noise_m=0, noise_rad=0),
                legs,
            )
            for legs in (
                [(HOME, False, 1), (HOME, True, 10), (lifted, True, 8)],
                [(beside, False, 12)],
            )
        ]
        write_dataset(folder, episodes)
    return folder
