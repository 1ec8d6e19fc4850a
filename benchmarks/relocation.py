"""Measures how well a moved camera is located: `python -m benchmarks.relocation`.

Each random move is located twice: with a second camera that stayed, as a policy's rig has, and
from the moved camera alone. The real shelf views are located in every pair, if they are there.
Outcomes are added to the results file one by one, so a run that was cut short goes on.
"""

import argparse
import json
import time
from itertools import chain, permutations
from pathlib import Path

import numpy as np

from benchmarks.relocation_trials import KINDS, SCENES, snapshots, trial, world_for
from pes_calibration.restore.location import Unsure
from pes_calibration.restore.pairing import pair_cameras
from pes_calibration.restore.registration.rigid import apart
from pes_calibration.restore.relocate import locate_camera
from pes_calibration.restore.snapshot_folder import read_snapshot
from tests.support.relocation import SHELF, only, shelf_truth

RESULTS = Path(__file__).parent / "results" / "relocation.jsonl"
LIMIT_MM, LIMIT_DEG = 20, 3


def outcome(old, new, name, truth):
    started_s = time.process_time()
    try:
        pose = locate_camera(old, new, pair_cameras(list(old.cameras), new), name).old_from_new
        distance_m, angle_deg = apart(np.eye(4) if pose is None else pose, truth)
        found = {"mm": round(1000 * float(distance_m), 1), "deg": round(float(angle_deg), 2)}
    except Unsure as doubt:
        found = {"unsure": str(doubt)}
    return found | {"cpu_s": round(time.process_time() - started_s, 2)}


def simulated(seed, count, done):
    trials = [trial(seed, index) for index in range(count) if (seed, index) not in done]
    for task in SCENES:
        if own := [move for move in trials if move.task == task]:
            with world_for(task) as world:
                for move in own:
                    old, new, truth = snapshots(world, move)
                    alone = only(old, move.camera), only(new, move.moved)
                    yield vars(move) | {
                        "two cameras": outcome(old, new, move.camera, truth),
                        "one camera": outcome(*alone, move.camera, truth),
                    }


def shelf(done):
    views = sorted(path.name for path in SHELF.glob("view_*"))
    for first, second in permutations(views, 2):
        if (None, index := f"{first} to {second}") not in done:
            old, new = read_snapshot(SHELF / first), read_snapshot(SHELF / second)
            found = outcome(old, new, "front", shelf_truth(first, second))
            yield {
                "seed": None,
                "index": index,
                "task": "shelf",
                "kind": "real",
                "one camera": found,
            }


def table(rows):
    yield "| Cameras | Moves | Accepted | Of those, wrong | Median error | Worst | Median CPU |"
    yield "|---" * 7 + "|"
    groups = {kind: [row for row in rows if row["kind"] == kind] for kind in (*KINDS, "real")}
    for task in SCENES:
        groups[f"in range: {task}"] = [row for row in groups["in range"] if row["task"] == task]
    for cameras in ("two cameras", "one camera"):
        for name, group in groups.items():
            if outcomes := [row[cameras] for row in group if cameras in row]:
                yield f"| {cameras} | {name} | {' | '.join(cells(outcomes))} |"


def cells(outcomes):
    errors = np.reshape([(one["mm"], one["deg"]) for one in outcomes if "mm" in one], (-1, 2))
    yield f"{len(errors)} of {len(outcomes)}"
    yield str((errors > (LIMIT_MM, LIMIT_DEG)).any(1).sum())
    for summary in (np.median, np.max):
        yield "{:.1f} mm, {:.2f}°".format(*summary(errors, axis=0)) if len(errors) else ""
    yield f"{np.median([one['cpu_s'] for one in outcomes]):.1f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moves", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--out", type=Path, default=RESULTS)
    options = parser.parse_args()
    options.out.touch()
    rows = [json.loads(line) for line in options.out.read_text().splitlines()]
    done = {(row["seed"], row["index"]) for row in rows}
    with options.out.open("a") as results:
        for row in chain(shelf(done), simulated(options.seed, options.moves, done)):
            print(json.dumps(row), file=results, flush=True)
            rows.append(row)
    print(*table([row for row in rows if row["seed"] in (None, options.seed)]), sep="\n")


if __name__ == "__main__":
    main()
