"""The datasets and policies of a study, from commands with no tuning flag."""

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
