"""Measures the camera monitor's rules in simulation: `python -m benchmarks.monitor`.

The reference comes from 10 episodes. Each test episode has an unseen placement: a hand resets the
scene, someone walks past a lens, the expert does the task, and the arm then roams. Every fault is
laid over every episode, starting just after a look, which is the slowest case.
"""

import argparse
import copy
import time
from collections import Counter, defaultdict

import numpy as np

from pes_calibration.drift.watch import LOOK_PERIOD_S, CameraWatch
from pes_models.dataset.views import summarise_view
from pes_models.robot.geometry import Pose
from pes_sim.collect import demonstrate
from pes_sim.placements import training_placement, unseen_placement
from pes_sim.rendering.cameras import WRIST_CAMERA
from pes_sim.tasks import sim_setup
from pes_sim.world import World
from tests.support import monitor_frames

CAMERAS = ("frontview", "agentview", "sideview", WRIST_CAMERA)
LOOKS_IN_A_SECOND = round(1 / LOOK_PERIOD_S)


def render(world, instants, camera, *move):
    frames = []
    for instant in instants:
        world.restore(instant.scene)
        frames.append(monitor_frames.picture(world, camera, *move))
    return frames


def normal_looks(instants, frames, rng):
    """(instant, images) for each look: 3 s of a hand, 0.4 s of a passer-by, then the motion."""
    hands = {name: monitor_frames.with_hand([frames[name][0]] * 15, rng) for name in CAMERAS}
    looks = [(instants[0], {name: hands[name][at] for name in CAMERAS}) for at in range(15)]
    start = {name: frames[name][0] for name in CAMERAS}
    passer_by = {CAMERAS[rng.integers(len(CAMERAS))]: monitor_frames.cover(rng)}
    looks += [(instants[0], images) for images in [start] * 2 + [start | passer_by] * 2]
    return looks + [
        (instant, {name: frames[name][at] for name in CAMERAS})
        for at, instant in enumerate(instants)
    ]


def injected_faults(world, instants, frames, camera, rng):
    """(name, cause, the spoilt pictures by camera) for one second of these instants."""
    own = frames[camera]
    yield "covered", "covered", {camera: [monitor_frames.cover(rng)] * len(own)}
    yield "frozen", "frozen", {camera: [own[0]] * len(own)}
    other = CAMERAS[(CAMERAS.index(camera) + 1) % 3]
    yield "swapped", "swapped", {camera: frames[other], other: own}
    yield "exposure x0.5", "dark", {camera: [0.5 * frame for frame in own]}
    yield "exposure x2", "bright", {camera: [2.0 * frame for frame in own]}
    for name in monitor_frames.moves_of(camera):
        yield (
            name,
            "moved",
            {camera: LazyFrames(world, instants, camera, monitor_frames.MOVES[name])},
        )


class LazyFrames:
    """Most faults are caught early, so their later frames are never drawn."""

    def __init__(self, world, instants, camera, move):
        self.frame = lambda at: render(world, instants[at : at + 1], camera, *move)[0]

    def __getitem__(self, at):
        return self.frame(at)


def catch(watch, instants, spoilt, sensor, frozen):
    """The seconds until the first fault, and that fault. Only the spoilt cameras are judged."""
    watch = copy.copy(watch)
    shared = {id(slot.reference): slot.reference for slot in watch.slots}
    watch.slots = [copy.deepcopy(slot, shared) for slot in watch.slots if slot.camera in spoilt]
    images = {}
    for at, instant in enumerate(instants):
        if not (frozen and images):
            images = {name: sensor(spoilt[name][at]) for name in spoilt}
        watch.look(images, instant.pose, instant.width_m)
        if watch.faults:
            return (at + 1) * LOOK_PERIOD_S, watch.faults[0]
    return None, None


def measure(task, episodes, seed):
    rng = np.random.default_rng(seed)
    alarms, looks, look_s, results = [], 0, 0.0, defaultdict(list)
    with World(sim_setup(task, CAMERAS)) as world:
        taught = [demonstrate(world, training_placement(seed, index)) for index in range(10)]
        watch = CameraWatch(CAMERAS, [summarise_view(taught, name) for name in CAMERAS])
        sensors = {name: monitor_frames.Sensor(rng) for name in CAMERAS}
        for index in range(episodes):
            episode = demonstrate(world, unseen_placement(seed, index))
            world.restore(episode.scene)
            targets = [Pose.from_array(target) for target in episode.target]
            working = monitor_frames.instants(world, targets, episode.action[:, 6] > 0)
            instants = working + monitor_frames.roam(world, rng)
            frames = {name: render(world, instants, name) for name in CAMERAS}
            for instant, images in normal_looks(instants, frames, rng):
                seen = {name: sensors[name](image) for name, image in images.items()}
                started_s = time.process_time()
                watch.look(seen, instant.pose, instant.width_m)
                looks, look_s = looks + 1, look_s + time.process_time() - started_s
                alarms += [(index, str(fault)) for fault in watch.faults]

            first = int(rng.integers(len(working) - LOOKS_IN_A_SECOND + 1))
            during = list(range(first, first + LOOKS_IN_A_SECOND))
            for camera in CAMERAS:
                # A wrist camera is judged at home, where the arm waits for the next trial.
                for steps in (during, [0] * len(during)) if camera == WRIST_CAMERA else (during,):
                    second = [instants[step] for step in steps]
                    seen = {name: [frames[name][step] for step in steps] for name in CAMERAS}
                    for name, cause, spoilt in injected_faults(world, second, seen, camera, rng):
                        needs_home = camera == WRIST_CAMERA and cause in ("moved", "dark", "bright")
                        if needs_home == (steps is not during):
                            sensor, frozen = copy.copy(sensors[camera]), cause == "frozen"
                            after_s, fault = catch(watch, second, spoilt, sensor, frozen)
                            results[name, camera].append((after_s, fault and fault.cause == cause))
    return alarms, looks, look_s, results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="lift")
    parser.add_argument("--episodes", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    alarms, looks, look_s, results = measure(**vars(parser.parse_args()))
    print(f"False alarms: {dict(Counter(alarms)) or 0} in {looks} looks at {len(CAMERAS)} cameras")
    print(f"CPU time for one camera and look: {1000 * look_s / looks / len(CAMERAS):.1f} ms")
    print("Caught within 1 s (of them, named as another fault), and the slowest:\n")
    print(f"| Fault | {' | '.join(CAMERAS)} |\n{'|---' * (len(CAMERAS) + 1)}|")
    for name in dict.fromkeys(name for name, _ in results):
        cells = []
        for camera in CAMERAS:
            caught = [result for result in results.get((name, camera), []) if result[0]]
            misnamed = sum(not named for _, named in caught)
            slowest = f", {max(caught)[0]:.1f} s" if caught else ""
            count = f"{len(caught)}" + (f" ({misnamed})" if misnamed else "")
            cells.append(count + slowest if (name, camera) in results else "")
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
