"""Episodes of fixed cameras that look at a patterned wall, with snapshots and full frames."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_calibration.restore.stored_snapshot import for_episode
from pes_models.dataset.episode import ReplayLog
from pes_models.dataset.full_frames import FrameCompressor
from pes_models.robot.geometry import Pose
from tests.support.synthetic import make_episode, make_setup, write_dataset

HEIGHT, WIDTH = 120, 160
LENS = Intrinsics(
    WIDTH, HEIGHT, np.array([[150, 0, 79.5], [0, 150, 59.5], [0, 0, 1.0]]), np.zeros(5)
)


@cache
def wall(camera, moved_px=0):
    """What the camera of that name sees, after a pan by so many pixels."""
    tiles = np.random.default_rng(list(camera.encode())).integers(30, 220, (8, 14, 3), np.uint8)
    whole = cv2.resize(tiles, None, fx=15, fy=15, interpolation=cv2.INTER_NEAREST)
    return cv2.GaussianBlur(whole, (0, 0), 1.5)[:, moved_px : moved_px + WIDTH]


def whole_frames(camera, steps, moved_px=0):
    """The wall, with a spot that crosses it."""
    return [
        cv2.circle(wall(camera, moved_px).copy(), (60 + 5 * step, 60), 5, (250, 20, 20), -1)
        for step in range(steps)
    ]


def filmed_episode(seed, setup=None, moved_px=0, snapshot=True, depth=True, full=True):
    """Only the last camera is ever moved. The snapshot's depth tells the seed: 500 + seed mm."""
    episode = make_episode(setup or make_setup(), seed, steps=6)
    *others, last = episode.setup.camera_names
    moves = dict.fromkeys(others, 0) | {last: moved_px}
    frames = {name: whole_frames(name, len(episode), px) for name, px in moves.items()}
    depth_mm = np.full((HEIGHT, WIDTH), 500 + seed, np.uint16) if depth else None
    views = {name: CameraSnapshot(wall(name, px), depth_mm, LENS) for name, px in moves.items()}
    taken = Snapshot(views, True, Pose.from_array(episode.pose[0]), 0.08)
    compressor = FrameCompressor(episode.setup.cameras if full else ())
    for step in range(len(episode)):
        compressor.add({name: clip[step] for name, clip in frames.items()})
    return replace(
        episode,
        images={
            camera.name: np.stack([*map(camera.prepare, frames[camera.name])])
            for camera in episode.setup.cameras
        },
        snapshot=for_episode(taken) if snapshot else None,
        full_frames=compressor.finished(),
    )


def filmed(path, seeds, **options):
    return write_dataset(path, [filmed_episode(seed, **options) for seed in seeds])


def filmed_replays(path, seeds, cameras=("front", "new"), **options):
    made = [filmed_episode(seed, make_setup(cameras), **options) for seed in seeds]
    log = (np.arange(6), np.zeros(6), np.zeros(6))
    return write_dataset(
        path, [replace(one, replay=ReplayLog(one.id, *log), id=path.name + one.id) for one in made]
    )
