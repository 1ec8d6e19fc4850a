"""Measures the scene-reset guide in simulation: `python -m benchmarks.scene_guide`.

Each live scene has another arm posture, exposure and noise than its recording, and a soft shadow.
"""

import argparse
import math
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.reset.recorded import RecordedScenes
from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_calibration.restore.stored_snapshot import for_episode
from pes_models.dataset.folder import DatasetWriter, open_dataset
from pes_models.robot.actions import ACTION_SIZE
from pes_sim.recording import Step, assemble
from pes_sim.tasks import sim_setup
from pes_sim.world import World

TASKS, CAMERAS = ("lift", "stack", "lift_cluttered"), ("agentview", "frontview")
SIZES = {"84": (84, 84), "640x480": (480, 640)}
OFFSETS_CM = ((0, 0.5), (0.5, 1), (1, 1.5), (1.5, 3))
CASES = (
    *(f"{low} to {high} cm" for low, high in OFFSETS_CM),
    "Missing",
    "Extra",
    "Turned 30°",
    "Swapped",
)
RECORDED = 21


def as_a_camera_sees(frame, rng, disturbed):
    """With noise, and if `disturbed` with up to 20% more or less exposure, and a shadow."""
    image = frame.astype(np.float32)
    if disturbed:
        rows, columns = np.ogrid[0 : 1 : len(frame) * 1j, 0 : 1 : frame.shape[1] * 1j]
        x, y = rng.uniform(0.2, 0.8, 2)
        shadow = 1 - 0.25 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 0.02)
        image *= rng.uniform(0.8, 1.2) * shadow[..., None].astype(np.float32)
    image += 3 * rng.standard_normal(image.shape, np.float32)
    return image.clip(0, 255).astype(np.uint8)


def record(world, folder, rng):
    """Episodes of two steps: the start, and the arm on its way down. Also the full-size starts."""
    cameras = {}
    for name in CAMERAS:
        lens = Intrinsics(640, 480, world.intrinsics(name, (480, 640)), np.zeros(5))
        cameras[name] = CameraSnapshot(*world.frame_with_depth(name, (480, 640)), lens)
    snapshot, writer = for_episode(Snapshot(cameras)), DatasetWriter(folder, world.setup)
    large = []
    for _ in range(RECORDED):
        world.reset(2 * int(rng.integers(10_000)))
        scene, start = world.scene(), world.observe()
        frames = [as_a_camera_sees(world.picture(name, (480, 640)), rng, False) for name in CAMERAS]
        large.append({f"first_frame_{at}": one[:, 80:560] for at, one in enumerate(frames, 1)})
        goal = world.pose().moved((*rng.uniform(0, 0.1, 1), *rng.uniform(-0.08, 0.08, 1), -0.1))
        for _ in range(8):
            world.step(goal, False)
        steps = [Step(seen, goal, np.zeros(ACTION_SIZE)) for seen in (start, world.observe())]
        writer.add(replace(assemble(world.setup, steps, scene, True), snapshot=snapshot))
    small = open_dataset(folder).episodes
    pairs = zip(small, large, strict=True)
    return {"84": small, "640x480": [replace(one, extras=extras) for one, extras in pairs]}


def set_out(world, recorded, case, rng):
    """The recorded scene with that fault. Says whether the task allows it."""
    world.reset(2 * int(rng.integers(10_000)) + 1)
    robot, qpos = world.scene(), np.array(recorded["qpos"])
    # The loose objects' poses come last, as x y z qw qx qy qz.
    poses, heading = qpos[-7 * len(world.objects()) :].reshape(-1, 7), rng.uniform(0, 2 * math.pi)
    if case == "Missing":
        poses[-1, 2] = -5
    elif case == "Turned 30°":
        half = math.atan2(poses[-1, 6], poses[-1, 3]) + math.radians(rng.choice([-15, 15]))
        poses[-1, 3:] = math.cos(half), 0, 0, math.sin(half)
    elif case == "Swapped":
        poses[:, :2] = poses[::-1, :2].copy()
    world.restore(recorded | {"qpos": qpos})
    world.restore_robot(robot)
    if case in CASES[: len(OFFSETS_CM)]:
        offset_m = rng.uniform(*OFFSETS_CM[CASES.index(case)]) / 100
        world.displace_objects((offset_m * math.cos(heading), offset_m * math.sin(heading)))
    return case != "Swapped" or len(poses) > 1


def with_a_second_set(world, camera, size):
    """The picture, with a copy of the task's objects 12 cm nearer to the camera."""
    scene, pictures = world.scene(), [world.picture(camera, size)]
    for offset_m in ((0.12, 0, 0), (0, 0, -5)):
        world.displace_objects(offset_m)
        pictures.append(world.picture(camera, size))
    world.restore(scene)
    return np.where((pictures[1] != pictures[2]).any(axis=2, keepdims=True), *pictures[1::-1])


def verdicts(task, scenes, rng):
    """Yields the size, camera, case, advice and picture of each trial."""
    with World(sim_setup(task, CAMERAS)) as world, tempfile.TemporaryDirectory() as folder:
        episodes = record(world, Path(folder) / "demos", rng)
        guides = {(s, c): RecordedScenes(episodes[s], c) for s in SIZES for c in CAMERAS}
        for number, case in ((number, case) for number in range(scenes) for case in CASES):
            if not set_out(world, episodes["84"][number].scene, case, rng):
                continue
            for (size, camera), guide in guides.items():
                draw = with_a_second_set if case == "Extra" else World.picture
                frame = as_a_camera_sees(draw(world, camera, SIZES[size]), rng, True)
                yield size, camera, case, *guide.advise(episodes[size][number], frame, world.pose())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=20, choices=range(1, RECORDED + 1))
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("Each cell has the scenes called `close`, those called `alike` in brackets, and all.\n")
    print(f"| Task | Frames | Camera | {' | '.join(CASES)} |\n{'|---' * (3 + len(CASES))}|")
    for task in TASKS:
        rows = defaultdict(lambda: defaultdict(Counter))
        rng = np.random.default_rng(options.seed)
        for size, camera, case, advice, _ in verdicts(task, options.scenes, rng):
            rows[size, camera][case][advice.verdict] += 1
        for (size, camera), row in rows.items():
            cells = " | ".join(_cell(row[case]) for case in CASES)
            print(f"| {task} | {size} | {camera} | {cells} |", flush=True)


def _cell(counts):
    alike = f" ({counts['alike']})" * bool(counts["alike"])
    return f"{counts['close']}{alike} of {counts.total()}" if counts else ""


if __name__ == "__main__":
    main()
