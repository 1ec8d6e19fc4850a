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


class Pipeline:
    """One seed's datasets and policies, each made when it is first asked for.

    The datasets go in `data`, and the rest in `folder`. `collecting` and `training` are options.
    """

    def __init__(self, data, folder, task, seed, collecting=None, training=None):
        self.data, self.folder, self.seed = data, folder, seed
        self.collecting, self.training = {"task": task, **(collecting or {})}, training or {}
        second = "closeview" if task in ("door", "can") else "agentview"
        # Can's arena has no sideview.
        side = "agentview" if task == "can" else "sideview"
        self.home, self.other = ["frontview", second], [side, f"{second}+orbit50"]
        self.moved = [self.home[0], self.other[1]]
        folder.mkdir(parents=True, exist_ok=True)

    def demos(self):
        return made(
            self.data / "demos", lambda out: pes.collect(out, cameras=self.home, **self.collecting)
        )

    def replays(self):
        return made(
            self.data / "replays", lambda out: pes.replay(self.demos(), out, cameras=self.other)
        )

    def first(self):
        return made(self.folder / "first", lambda out: self._train(self.demos(), out, 1))

    def stitched(self):
        donor = made(self.folder / "donor", lambda out: self._train(self.replays(), out, 2))
        return made(
            self.folder / "stitched", lambda out: pes.stitch(self.first(), donor, out, slot=2)
        )

    def adapted(self):
        def adapt(out):
            pes.adapt(self.first(), self.demos(), self.replays(), out, slots=[2], seed=self.seed)

        return made(self.folder / "adapted", adapt)

    def roll_out(self, policy, episodes=ROLLOUTS, **condition):
        seed = PLACEMENT_OFFSET + self.seed
        return pes.evaluate(policy, episodes=episodes, seed=seed, workers=1, **condition)

    def _train(self, dataset, out, number):
        anchors = made(
            self.folder / "anchors.json", lambda to: pes.anchors([self.demos()], to, seed=self.seed)
        )
        pes.train(dataset, anchors, out, seed=2 * self.seed + number, **self.training)


def measure(work, task, seed):
    """Successes by condition, as they come."""
    run = Pipeline(work / task, work / task / str(seed), task, seed)

    def successes(name, policy, **condition):
        def roll_out(out):
            out.write_text(json.dumps(run.roll_out(policy, **condition)))

        report = json.loads(made(run.folder / f"{name}.json", roll_out).read_text())
        return name, report["successes"]

    yield successes("stitched", run.stitched())
    yield successes("adapted", run.adapted())
    yield successes("blind", run.stitched(), blind=2)
    yield successes("original", run.first())
    yield successes("unrepaired", run.first(), cameras=run.moved)


if __name__ == "__main__":
    work, task, *seeds = sys.argv[1:]
    for seed in map(int, seeds):
        for name, count in measure(Path(work), task, seed):
            print(f"{task}, seed {seed}, {name}: {count} of {ROLLOUTS}", flush=True)
