"""Measures what full frames cost and lose, on real footage: `python -m benchmarks.full_frames`.

Each clip is stored as an episode, with and without them. The D435's recording has one frame,
which is repeated as new frames.
"""

import time
from contextlib import closing
from dataclasses import replace

import numpy as np

from pes_models.dataset.episode_file import episode_bytes
from pes_models.dataset.full_frames import FrameCompressor
from pes_ros.realsense.playback import Playback
from pes_ros.rig.camera import RigCamera
from tests.support.robot_clips import CLIPS, read_clip
from tests.support.stand_ins.realsense import D435_BAG
from tests.support.synthetic import make_episode, make_setup

FRAMES_AN_HOUR = 20 * 3600


def measure(frames):
    """GB an hour with and without full frames, CPU ms a frame, and the error in levels of 255."""
    setup = make_setup(["camera"], size=84)
    (camera,), compressor = setup.cameras, FrameCompressor(setup.cameras)
    started_s = time.process_time()
    for frame in frames:
        compressor.add({"camera": frame})
    full = compressor.finished()
    cpu_ms = 1000 * (time.process_time() - started_s) / len(frames)
    images = np.stack([*map(camera.prepare, frames)])
    small = replace(make_episode(setup, steps=len(frames)), images={"camera": images})
    sizes = (len(episode_bytes(one)) for one in (replace(small, full_frames=full), small))
    error = np.abs(np.stack([*map(camera.prepare, full["camera"])]).astype(int) - images).mean()
    return *(size / len(frames) * FRAMES_AN_HOUR / 1e9 for size in sizes), cpu_ms, error


def main():
    with closing(Playback(RigCamera(name="camera", file=str(D435_BAG)))) as playback:
        frame = playback.read(5).rgb
    names = sorted(path.name for path in CLIPS.iterdir() if path.is_dir())
    rows = {
        "D435, 640x480": [measure([frame.copy() for _ in range(100)])],
        "Robot clips, 320x192": [
            measure(frames) for name in names for frames in read_clip(name)[1].values()
        ],
    }
    print("| One camera at 20 Hz | GB an hour | Without full frames | CPU ms a frame | Error |")
    print("|---|---|---|---|---|")
    for name, figures in rows.items():
        print(f"| {name} |", " | ".join(f"{one:.2f}" for one in np.mean(figures, axis=0)), "|")


if __name__ == "__main__":
    main()
