"""Measures the camera monitor's rules in simulation: `python -m benchmarks.monitor`.

The reference comes from 10 episodes. Each test episode has an unseen placement: a hand resets the
scene, someone walks past a lens, the expert does the task, and the arm then roams. Every fault is
laid over every episode, starting just after a look, which is the slowest case.

`--scenes` measures the watch of an encoder that was trained with the `scene` augmentation, under
the changes of `pes eval --scene`. Each episode then has another look.
"""

import argparse
import copy
import itertools
import time
from collections import Counter, defaultdict

import numpy as np

from pes_calibration.drift.watch import LOOK_PERIOD_S, CameraWatch
from pes_models.dataset.views import summarise_view
from pes_models.robot.geometry import Pose
from pes_sim.collect import demonstrate
from pes_sim.placements import training_placement, unseen_placement
from pes_sim.rendering.cameras import WRIST_CAMERA
from pes_sim.tasks import SCENE_CHANGES, sim_setup
from pes_sim.world import World
from tests.support import monitor_frames

CAMERAS = ("frontview", "agentview", "sideview", WRIST_CAMERA)
LOOKS_IN_A_SECOND = round(1 / LOOK_PERIOD_S)
MOTIONS = 5
FAULTS_OF_A_SCENE = 4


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


def injected_faults(world, instants, frames, camera, rng, dark=0.5, bright=2.0):
    """(name, cause, the spoilt pictures by camera) for one second of these instants."""
    own = frames[camera]
    yield "covered", "covered", {camera: [monitor_frames.cover(rng)] * len(own)}
    yield "frozen", "frozen", {camera: [own[0]] * len(own)}
    other = CAMERAS[(CAMERAS.index(camera) + 1) % 3]
    yield "swapped", "swapped", {camera: frames[other], other: own}
    yield f"exposure x{dark:g}", "dark", {camera: [dark * frame for frame in own]}
    yield f"exposure x{bright:g}", "bright", {camera: [bright * frame for frame in own]}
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


def trained_views(world, seed):
    taught = [demonstrate(world, training_placement(seed, index)) for index in range(10)]
    return [summarise_view(taught, name) for name in CAMERAS]


def motion(world, placement, rng):
    """The instants of the task, and those of the roaming after it."""
    episode = demonstrate(world, placement)
    world.restore(episode.scene)
    targets = [Pose.from_array(target) for target in episode.target]
    working = monitor_frames.instants(world, targets, episode.action[:, 6] > 0)
    return working, monitor_frames.roam(world, rng)


def motions_from_home(world, wrist_view, seed, rng):
    """Only those at whose start the wrist camera is judged."""
    for index in itertools.count():
        working, roaming = motion(world, unseen_placement(seed, index), rng)
        if wrist_view.at_home(working[0].pose, working[0].width_m):
            yield working, roaming


def measure(task, episodes, seed):
    rng = np.random.default_rng(seed)
    alarms, looks, look_s, results = [], 0, 0.0, defaultdict(list)
    with World(sim_setup(task, CAMERAS)) as world:
        watch = CameraWatch(CAMERAS, trained_views(world, seed))
        sensors = {name: monitor_frames.Sensor(rng) for name in CAMERAS}
        for index in range(episodes):
            working, roaming = motion(world, unseen_placement(seed, index), rng)
            instants = working + roaming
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


def stopped_by(watch, looks, sensor):
    """Whether these looks raise a fault, and their findings. The watch has one camera."""
    (slot,), stopped, findings = watch.slots, False, []
    for instant, image in looks:
        watch.look({slot.camera: sensor(image)}, instant.pose, instant.width_m)
        stopped |= bool(watch.faults)
        findings.append(slot.finding)
    return stopped, findings


def try_scene(world, unused, working, roaming, frames, rng):
    """(row, whether it stopped) for a copy of an `unused` watch of one camera, in this look."""
    (slot,) = unused.slots
    camera, own, sensor = slot.camera, frames[slot.camera], monitor_frames.Sensor(rng)
    watch, disturbed = (copy.deepcopy(unused, {id(slot.reference): slot.reference}) for _ in "ab")
    at_work = [(working[0], own[0])] * 3 + list(zip(working, own, strict=False))
    stopped, findings = stopped_by(watch, at_work, sensor)
    # An episode may be over before `blocked` has lasted long enough to be a fault.
    stopped |= findings.count("blocked") > findings.count("right")
    yield "False alarm: the task", stopped
    if stopped:
        return
    hand = [(working[0], image) for image in monitor_frames.with_hand([own[0]] * 15, rng)]
    astray = list(zip(roaming, own[len(working) :], strict=True))
    yield "False alarm: a hand, or roaming", stopped_by(disturbed, hand + astray, sensor)[0]

    first = int(rng.integers(len(working) - LOOKS_IN_A_SECOND + 1))
    during = range(first, first + LOOKS_IN_A_SECOND)
    hidden = monitor_frames.with_blocker(own[0], rng)
    yield "45% hidden, in one look", slot.reference.judge(sensor(hidden), True).finding != "right"
    faults = {}
    for steps in (during, [0] * len(during)) if camera == WRIST_CAMERA else (during,):
        second = [working[step] for step in steps]
        seen = {name: [frames[name][step] for step in steps] for name in CAMERAS}
        for name, cause, spoilt in injected_faults(world, second, seen, camera, rng, 0.15, 4.0):
            # Away from home, only the other camera of a swap would show it.
            needs_home = camera == WRIST_CAMERA and cause not in ("covered", "frozen")
            if needs_home == (steps is not during):
                faults[name] = (cause, second, spoilt)
    for name in rng.permutation(list(faults))[:FAULTS_OF_A_SCENE]:
        cause, second, spoilt = faults[name]
        after_s, _ = catch(watch, second, spoilt, sensor, cause == "frozen")
        yield "moved" if cause == "moved" else str(name), after_s is not None


def measure_scenes(tasks, episodes, seed):
    """Outcomes by (scene, row) and camera. Each scene has `episodes` looks, and the last twice."""
    results = defaultdict(lambda: defaultdict(list))
    # The first two have the same pictures, noise and faults.
    scenes = [("unchanged, without `scene`", (), False), ("unchanged", (), True)]
    scenes += [(name, (name,), True) for name in SCENE_CHANGES]
    scenes += [("all three", SCENE_CHANGES, True)]
    for number, task in enumerate(tasks):
        with World(sim_setup(task, CAMERAS)) as world:
            views, rng = trained_views(world, seed), np.random.default_rng(seed)
            motions = list(
                itertools.islice(motions_from_home(world, views[-1], seed, rng), MOTIONS)
            )
        for scene, changes, any_look in scenes:
            pairs = zip(CAMERAS, views, strict=True)
            watches = [CameraWatch([name], [view], any_look=[any_look]) for name, view in pairs]
            count = episodes * (2 if changes == SCENE_CHANGES else 1)
            with World(sim_setup(task, CAMERAS)) as world:
                world.randomize_scene(changes)
                for index in range(count):
                    look = unseen_placement(seed, index * len(tasks) + number)
                    world.reset(look)
                    working, roaming = motions[index % MOTIONS]
                    frames = {name: render(world, working + roaming, name) for name in CAMERAS}
                    for at, (camera, watch) in enumerate(zip(CAMERAS, watches, strict=True)):
                        rng = np.random.default_rng([look, at, *map(SCENE_CHANGES.index, changes)])
                        for row, stopped in try_scene(world, watch, working, roaming, frames, rng):
                            results[scene, row][camera].append(stopped)
    return results


def print_scenes(results):
    print(f"| Scene | Stopped by | {' | '.join(CAMERAS)} |\n{'|---' * (len(CAMERAS) + 2)}|")
    scenes = list(dict.fromkeys(scene for scene, _ in results))
    for scene, row in sorted(results, key=lambda key: (scenes.index(key[0]), key[1])):
        outcomes = (results[scene, row][camera] for camera in CAMERAS)
        print(f"| {scene} | {row} | {' | '.join(f'{sum(o)}/{len(o)}' for o in outcomes)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="lift")
    parser.add_argument("--episodes", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scenes", action="store_true", help="It takes several tasks: a,b")
    options = parser.parse_args()
    if options.scenes:
        print_scenes(measure_scenes(options.task.split(","), options.episodes, options.seed))
        return
    alarms, looks, look_s, results = measure(options.task, options.episodes, options.seed)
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
