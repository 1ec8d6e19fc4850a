"""Success through a restored view, from commands with no tuning flag.

python -m benchmarks.restoration WORK [--tasks lift,stack] [--parts moves,knocks] [--seeds 0,1,2]

It resumes, and several can share WORK. It uses the policy WORK/TASK/SEED/first, or else
WORK/TASK/policy, and trains the first if there is neither.
Each seed has its own snapshots and placements. At the end, or at once with --report, it writes
restoration.md, .json and .png in WORK, from all that is finished. --go-on-from takes such a JSON
file, and measures only what that lacks.
"""

import argparse
import json
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

import perception_stitching as pes
from benchmarks.restoration_report import write_report
from benchmarks.study import PLACEMENT_OFFSET, ROLLOUTS, made

TASKS = ("lift", "stack", "push", "door", "can", "lift_cluttered")
TWO = ("lift", "stack")
COMBINED = (
    "orbit65+up15+tilt-8",
    "orbit-65+back15+roll8",
    "orbit50+up-15+tilt10+fov60",
    "orbit-50+back-15+roll-8+fov60",
)
KNOCKS = ("pan6+left2+rgb", "tilt-6+up2+rgb")
PARTS = {
    "moves": dict.fromkeys(TASKS, ("orbit50",))
    | dict.fromkeys(TWO, ("orbit50", "orbit65", "orbit-65", *COMBINED)),
    "knocks": dict.fromkeys(TWO, KNOCKS),
    "angles": dict.fromkeys(TWO, tuple(f"orbit{one}" for one in (-120, -90, -30, 30, 90, 120))),
}


class Subject:
    """One task and seed. Slot 2's camera is the one that moves."""

    def __init__(self, work, task, seed):
        self.task, self.seed = task, seed
        self.home = ["frontview", "closeview" if task in ("door", "can") else "agentview"]
        self.scene = {"task": task, "render_quality": "full" if "cluttered" in task else "fast"}
        self.folder = work / task / str(seed) / "restoration"
        self.folder.mkdir(parents=True, exist_ok=True)

    @cached_property
    def policy(self):
        own, shared = self.folder.parent / "first", self.folder.parents[1] / "policy"
        return shared if shared.exists() and not own.exists() else made(own, self._train)

    def measure(self, shift, condition):
        """One result, unless it is there or another process is at it."""
        path = self.folder / f"{shift}.{condition}.json"
        try:
            with FileLock(path.with_suffix(".lock"), timeout=0):
                if path.exists():
                    return
                names = {"task": self.task, "seed": self.seed, "shift": shift}
                result = names | {"condition": condition} | self._result(shift, condition)
                path.with_suffix(".part").write_text(json.dumps(result))
                path.with_suffix(".part").replace(path)
        except Timeout:
            return
        count = "refused" if result.get("refusal") else f"{result['successes']} of {ROLLOUTS}"
        print(f"{self.task}, seed {self.seed}, {shift}, {condition}: {count}", flush=True)

    def _result(self, shift, condition):
        if condition in ("home", "blind"):
            return self._rollouts(blind=2 if condition == "blind" else None)
        cameras = [self.home[0], f"{self.home[1]}+{shift}"]
        if condition == "unrepaired":
            return self._rollouts(cameras=cameras)
        old, new = self._snapshot("home", self.home), self._snapshot(shift, cameras)
        found = pes.relocate(old, new, self.folder / f"{shift}.restoration", force=True)
        if found["refusal"]:
            return {"successes": 0, "episodes": ROLLOUTS, "refusal": found["refusal"]}
        return self._rollouts(cameras=cameras, restore=found["path"]) | {"found": found["cameras"]}

    def _rollouts(self, **condition):
        seed = PLACEMENT_OFFSET + self.seed
        report = pes.evaluate(self.policy, episodes=ROLLOUTS, seed=seed, workers=1, **condition)
        kept = {key: report[key] for key in ("successes", "episodes", "views_lost")}
        return kept | {"policy": str(self.policy.relative_to(self.folder.parents[2]))}

    def _snapshot(self, name, cameras):
        return made(
            self.folder / f"{name}.snapshot",
            lambda out: pes.snapshot(out, cameras=cameras, seed=self.seed, **self.scene),
        )

    def _train(self, out):
        demos = made(
            out.parents[1] / "demos", lambda to: pes.collect(to, cameras=self.home, **self.scene)
        )
        anchors = made(
            out.with_name("anchors.json"), lambda to: pes.anchors([demos], to, seed=self.seed)
        )
        pes.train(demos, anchors, out, seed=2 * self.seed + 1)


def take_over(work, results):
    for one in json.loads(results.read_text()):
        folder = work / one["task"] / str(one["seed"]) / "restoration"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{one['shift']}.{one['condition']}.json").write_text(json.dumps(one))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("work", type=Path)
    conditions = ("restored", "home", "blind", "unrepaired")
    choices = {"tasks": TASKS, "parts": PARTS, "seeds": "012", "conditions": conditions}
    for name, default in choices.items():
        parser.add_argument(f"--{name}", type=lambda text: text.split(","), default=list(default))
    parser.add_argument("--report", action="store_true")
    parser.add_argument("--go-on-from", type=Path)
    given = parser.parse_args()
    for name in ("tasks", "parts", "conditions"):
        if not set(getattr(given, name)) <= set(choices[name]):
            parser.error(f"--{name} takes some of {','.join(choices[name])}")
    if given.go_on_from:
        take_over(given.work, given.go_on_from)
    for condition in () if given.report else given.conditions:
        for seed in map(int, given.seeds):
            for task in given.tasks:
                shifts = [shift for part in given.parts for shift in PARTS[part].get(task, ())]
                for shift in ["none"] if shifts and condition in ("home", "blind") else shifts:
                    Subject(given.work, task, seed).measure(shift, condition)
    write_report(given.work)


if __name__ == "__main__":
    main()
