"""Measures the warp's error in pixels: `python -m benchmarks.warp sim`, `clips` or `speed`.

In simulation the truth is the cameras' poses. In the real clips it is where patches around
model-labelled landmarks correlate best.
"""

import argparse
import time

import cv2
import numpy as np

from pes_calibration.restore.location import Location, Unsure
from pes_calibration.restore.warp.fit import fit_warp
from pes_calibration.restore.warp.redrawer import Warp
from pes_models.robot.frame import Frame
from pes_sim.tasks import sim_setup
from pes_sim.world import World
from tests.support.knocks import (
    LANDMARKS,
    SIZE,
    clip_picture,
    landmark_errors_px,
    sim_error_px,
    sim_picture,
    sim_stored_view,
)
from tests.support.robot_clips import labels

SCENES = {
    "stack": "agentview",
    "lift_cluttered": "agentview",
    "can": "agentview",
    "door": "closeview",
}
LARGE = ("orbit20", "orbit-20", "orbit50", "orbit90", "orbit180", "up15", "back15", "pan12+left10")


def random_knock(rng):
    """A turn of 6 degrees about any axis, and a slide of 2 cm in any direction."""
    turn, slide = (way / np.linalg.norm(way) for way in rng.normal(size=(2, 3)))
    kinds = ("pan", "tilt", "roll", "left", "up", "back")
    amounts = (*6 * turn, *2 * slide)
    return "+".join(f"{kind}{amount:.2f}" for kind, amount in zip(kinds, amounts, strict=True))


def located(old, new):
    try:
        return fit_warp(old, new)
    except Unsure:
        return None


def errors_of_accepted(world, camera, old, pictures):
    found = {name: located(old, new) for name, new in pictures.items()}
    return [sim_error_px(world, camera, name, one) for name, one in found.items() if one]


def in_simulation(options):
    print(
        "| Scene | Old picture | Knocks accepted | Unrepaired | Median | Worst | Large accepted |"
    )
    print("|---|---|---|---|---|---|---|")
    for task in options.tasks:
        camera, rng = SCENES[task], np.random.default_rng([options.seed, *task.encode()])
        with World(sim_setup(task, [camera])) as world:
            knocks, large = (
                {
                    name: sim_picture(world, name, int(rng.integers(1000, 2000)))
                    for name in (f"{camera}+{move}" for move in moves)
                }
                for moves in ([random_knock(rng) for _ in range(options.knocks)], LARGE)
            )
            before = np.median([sim_error_px(world, camera, one, Location(None)) for one in knocks])
            olds = {
                "Snapshot": sim_picture(world, camera, options.seed),
                "Stored view": sim_stored_view(world, camera),
            }
            for kind, old in olds.items():
                errors = errors_of_accepted(world, camera, old, knocks)
                wrong = errors_of_accepted(world, camera, old, large)
                median, worst = np.quantile(errors or [np.nan], (0.5, 1))
                print(
                    f"| {task} | {kind} | {len(errors)} of {len(knocks)} | {before:.1f} "
                    f"| {median:.2f} | {worst:.2f} | {len(wrong)} of {len(large)} |",
                    flush=True,
                )


def in_the_clips(options):
    print("| Clips | View | Labelled shift | First frames | Median frames |\n|---|---|---|---|---|")
    for label in ("unmoved", "moved_under_3_degrees", "moved"):
        for pair in labels()[label]:
            episodes, view, cells = pair["episodes"], pair["view"], []
            for median in (False, True):
                old, new = (clip_picture(episode, view, median) for episode in episodes)
                if location := located(old, new):
                    errors = landmark_errors_px(old, new, location, LANDMARKS[episodes[0], view])
                    cells.append(f"{location.method or 'unmoved'}, {errors.max():.1f}")
                else:
                    cells.append("refused")
            print(f"| {', '.join(episodes)} | {view} | {pair['shift_px']} | {' | '.join(cells)} |")


def speed(options):
    """In processor time on one thread, which other work on the machine changes little."""
    cv2.setNumThreads(1)
    with World(sim_setup("stack", ["agentview"])) as world:
        old, new = sim_picture(world, "agentview", 1), sim_picture(world, "agentview+pan6+left2", 2)
    start = time.process_time()
    location = fit_warp(old, new)
    print(f"The fit takes {time.process_time() - start:.2f} s.")
    for size in ((84, 112), SIZE):
        warp, frames, start = Warp(old, new, location, size), 200, time.process_time()
        for _ in range(frames):
            warp(Frame(new.color))
        each_ms = 1000 * (time.process_time() - start) / frames
        print(f"A frame of {size[1]}x{size[0]} takes {each_ms:.2f} ms.")


def main():
    parts = {"sim": in_simulation, "clips": in_the_clips, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--tasks", nargs="+", choices=SCENES, default=list(SCENES))
    parser.add_argument("--knocks", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
