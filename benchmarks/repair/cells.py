"""The study's grid. A cell is one policy under one set of cameras."""

import json
from dataclasses import asdict, dataclass

import perception_stitching as pes
from benchmarks.repair.subjects import HOME, MOVED, REPLAYS, Subjects
from pes_models.files.staging import replacing
from pes_sim.evaluate import rollout
from pes_sim.placements import unseen_placement
from pes_sim.tasks import with_cameras
from pes_sim.world import World

CONTROLS = ("original", "unrepaired", "blind")
CURVES = ("adapted", "fine-tuned", "scratch")
SEEDS = (1, 2, 3)
TUNING_SEED = 0


@dataclass(frozen=True)
class Cell:
    """`seed` decides the policy's training and the placements that it is tried on."""

    task: str
    seed: int
    method: str
    replays: int = 0
    placements: int = 50

    @property
    def name(self):
        return f"{self.task}-{self.seed}-{self.method}{self.replays or ''}"

    def policy(self, work):
        """Its folder, and notes on how it was made."""
        subjects = Subjects(work, self.task, self.seed)
        if self.method in CONTROLS:
            return subjects.original(), {}
        return subjects.repaired(self.method, self.replays)

    def result(self, work):
        """Rollouts are kept one by one, so a killed run goes on where it stopped."""
        file = work / f"{self.name}.result.json"
        row = asdict(self) | {"placements": 0, "successes": 0}
        if file.exists():
            row = json.loads(file.read_text())
        if row["placements"] < self.placements:
            policy, notes = self.policy(work)
            runtime = pes.open_runtime(policy, blind_slot=2 if self.method == "blind" else None)
            cameras = HOME if self.method == "original" else MOVED
            with World(with_cameras(runtime.setup, cameras)) as world:
                for index in range(row["placements"], self.placements):
                    success = rollout(world, runtime, unseen_placement(self.seed, index)).success
                    row |= notes | {
                        "placements": index + 1,
                        "successes": row["successes"] + success,
                    }
                    with replacing(file) as temporary:
                        temporary.write_text(json.dumps(row))
        return row

    def figures(self, work):
        """What `pes check` measures. A blind slot is no stored policy, so it has none."""
        if self.method == "blind":
            return None
        file = work / f"{self.name}.check.json"
        if not file.exists():
            subjects, policy = Subjects(work, self.task, self.seed), self.policy(work)[0]
            at_home = self.method == "original"
            dataset = subjects.demonstrations() if at_home else subjects.check_replays()
            file.write_text(
                json.dumps(pes.check(policy, dataset, cameras=HOME if at_home else MOVED))
            )
        return json.loads(file.read_text())


def grid():
    """The cells that the check's thresholds come from, the main table's, and the curves'."""
    cells = [
        Cell("lift", TUNING_SEED, method, replays, placements=20)
        for method, replays in [("unrepaired", 0), ("adapted", 1), ("adapted", 2)]
    ]
    for seed in SEEDS:
        cells += [Cell("lift", seed, method, REPLAYS) for method in ("adapted", "inexact")]
        cells += [Cell("lift", seed, method) for method in ("unrepaired", "blind")]
    for method in CURVES:
        cells += [Cell("lift", SEEDS[0], method, replays) for replays in (2, 5, 10)]
    return list(dict.fromkeys(cells))
