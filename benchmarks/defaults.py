"""The README's table: success after a camera is turned, from commands with no tuning flag.

python -m benchmarks.defaults WORK TASK SEED [SEED ...]

It resumes, and several can share WORK.
"""

import json
import sys
from pathlib import Path

from filelock import FileLock

import perception_stitching as pes

ROLLOUTS = 50
PLACEMENT_OFFSET = 10


def made(path, make):
    """Whoever comes first makes it."""
    with FileLock(path.with_name(f"{path.name}.lock")):
        if not path.exists():
            make(path)
    return path


def measure(work, task, seed):
    """Successes by condition, as they come."""
    second = "closeview" if task in ("door", "can") else "agentview"
    home, other = ["frontview", second], ["sideview", f"{second}+orbit50"]
    moved = [home[0], other[1]]
    folder = work / task / str(seed)
    folder.mkdir(parents=True, exist_ok=True)
    demos = made(folder.parent / "demos", lambda out: pes.collect(out, task=task, cameras=home))
    replays = made(folder.parent / "replays", lambda out: pes.replay(demos, out, cameras=other))
    anchors = made(folder / "anchors.json", lambda out: pes.anchors([demos], out, seed=seed))
    first = made(folder / "first", lambda out: pes.train(demos, anchors, out, seed=2 * seed + 1))
    donor = made(folder / "donor", lambda out: pes.train(replays, anchors, out, seed=2 * seed + 2))
    stitched = made(folder / "stitched", lambda out: pes.stitch(first, donor, out, slot=2))

    def successes(name, policy, **condition):
        def roll_out(out):
            options = {"episodes": ROLLOUTS, "seed": PLACEMENT_OFFSET + seed, "workers": 1}
            out.write_text(json.dumps(pes.evaluate(policy, **options, **condition)))

        return name, json.loads(made(folder / f"{name}.json", roll_out).read_text())["successes"]

    def adapt(out):
        pes.adapt(first, demos, replays, out, slots=[2], seed=seed)

    yield successes("stitched", stitched)
    yield successes("adapted", made(folder / "adapted", adapt))
    yield successes("blind", stitched, blind=2)
    yield successes("original", first)
    yield successes("unrepaired", first, cameras=moved)


if __name__ == "__main__":
    work, task, *seeds = sys.argv[1:]
    for seed in map(int, seeds):
        for name, count in measure(Path(work), task, seed):
            print(f"{task}, seed {seed}, {name}: {count} of {ROLLOUTS}", flush=True)
