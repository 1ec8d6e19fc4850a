"""The time that a restorer takes for a frame, on one core, from two 640x480 cameras with depth."""

from collections.abc import Callable
from itertools import cycle
from typing import Any

import cv2
import numpy as np

from perception_stitching.operations.restored_slots import RestoredSlot
from perception_stitching.operations.sim_snapshot import FRAME_SIZE, sim_snapshot
from perception_stitching.speed.timing import medians_s
from pes_calibration.restore.location import Location
from pes_calibration.restore.restoration import Restoration
from pes_models.dataset.episode import Episode
from pes_models.robot.geometry import Pose
from pes_sim.world import World


def measure_restoration(episode: Episode, rounds: int) -> dict[str, Any]:
    """Over the frames of a demonstration, after its second camera has orbited by 50 degrees."""
    kept, moved = episode.setup.camera_names
    now = [kept, f"{moved}+orbit50"]
    with World(episode.setup) as world:
        old, new = sim_snapshot(world, [kept, moved], 0), sim_snapshot(world, now, 2)
        # The time does not depend on how the poses were found.
        other, own = (
            _matrix(world.camera_pose(moved).inverse() @ world.camera_pose(n)) for n in now
        )
        world.restore(episode.scene or world.scene())
        frames = []
        for target, action in zip(episode.target, episode.action, strict=True):
            frames.append({name: world.frame_with_depth(name, FRAME_SIZE) for name in now})
            world.step(Pose.from_array(target), action[6] > 0)
    location = Location("depth", own, old_from_others={kept: other})
    restoration = Restoration(old, new, {moved: now[1]}, {moved: location})
    slot = RestoredSlot(restoration, episode.setup.cameras[1])

    def job(restore: Callable[..., object], names: list[str]) -> Callable[[], object]:
        inputs = cycle([{name: frame[name] for name in names} for frame in frames])
        return lambda: restore(next(inputs))

    jobs = {
        "policy_size_ms": job(slot, now),
        "policy_size_one_camera_ms": job(slot, now[1:]),
        "full_size_ms": job(restoration.restorer(moved), now),
    }
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        return {name: 1e3 * one for name, one in medians_s(jobs, rounds, len(frames)).items()}
    finally:
        cv2.setNumThreads(threads)


def _matrix(pose: Pose) -> np.ndarray:
    return np.block([[pose.rotation.as_matrix(), pose.position[:, None]], [np.eye(4)[3]]])
