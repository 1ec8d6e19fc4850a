"""Twenty corrected trials of a weak policy, against twenty more demonstrations.

python -m benchmarks.corrections FOLDER [--task lift] [--seeds 1 2 3] [--rollouts 50]

FOLDER keeps every dataset, policy and rollout, so the same command goes on after a kill.
"""

import argparse
import json
import math
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

import perception_stitching as pes
from pes_models.anchors.anchor_set import DEFAULT_COUNT
from pes_models.dataset.episode import INTERVENTION, TrialLog
from pes_models.dataset.folder import new_dataset, open_dataset
from pes_models.files.staging import replacing
from pes_models.robot.actions import gripper_closes
from pes_sim.collect import HOLD_S
from pes_sim.evaluate import rollout
from pes_sim.experts import expert_command
from pes_sim.experts.disturbance import Disturbance
from pes_sim.placements import training_placement, unseen_placement
from pes_sim.recording import Step, assemble
from pes_sim.world import World

CAMERAS = ("frontview", "agentview")
ADDED = 20
MOST_TRIALS = 10 * ADDED
WRONG_BY_M = 0.025
"""The policy is going wrong if its target is so far from the expert's, or its gripper differs."""
REACTION_S, CORRECTION_S = 0.25, 0.75
ARMS = ("weak", "more demonstrations", "corrections")
CONDITIONS = {"seeing": None, "slot 2 blind": 2}


def supervised_trial(world, runtime, placement):
    """The expert takes over once the policy has gone wrong for a moment, and soon hands back.

    Its hand is disturbed as in a demonstration, and its labels are not.
    """
    world.reset(placement)
    runtime.reset()
    scene, actions = world.scene(), world.setup.actions
    reaction, correction, hold = (
        math.ceil(seconds * actions.rate_hz) for seconds in (REACTION_S, CORRECTION_S, HOLD_S)
    )
    disturb = Disturbance(placement, actions.period_s, with_slip=False)
    target, closed, steps, marks = world.pose(), False, [], []
    wrong = left = held = 0
    while held < hold and len(steps) < 2 * world.horizon:
        seen, wanted = world.observe(), expert_command(world)
        marks.append(left > 0)
        if left:
            label = actions.action(wanted.target, wanted.closed, seen.pose, target)
            executed = actions.action(disturb(wanted).target, wanted.closed, seen.pose, target)
            if not (left := left - 1):
                runtime.reset()
        else:
            label = executed = runtime.act(seen)
        target = actions.target(executed, seen.pose, target)
        closed = gripper_closes(float(executed[6]), closed)
        if not marks[-1]:
            off = target.distance_m(wanted.target) > WRONG_BY_M or closed != wanted.closed
            wrong = wrong + 1 if off else 0
            if wrong == reaction:
                wrong, left = 0, correction
        steps.append(Step(seen, target, label))
        world.step(target, closed)
        held = held + 1 if world.success() else 0
    episode = assemble(world.setup, steps, scene, success=held == hold)
    extras = {INTERVENTION: np.array(marks)} if any(marks) else {}
    return replace(episode, trial=TrialLog("", "weak"), extras=extras)


class Study:
    """One seed's datasets and policies. Each is made when first needed, and then kept."""

    def __init__(self, folder, task, seed, demonstrations):
        self._folder, self._task, self._seed, self._count = folder, task, seed, demonstrations

    def dataset(self, arm):
        """What that arm has, beside the weak policy's own demonstrations."""
        path = self._folder / f"{arm.split()[0]}-data"
        if not path.exists() and arm == "corrections":
            self._correct(path)
        elif not path.exists():
            count, seed = (self._count, 0) if arm == "weak" else (ADDED, 1)
            options = {"episodes": count, "seed": 3 * self._seed + seed, "workers": 1}
            pes.collect(path, task=self._task, cameras=CAMERAS, **options)
        return path

    def policy(self, arm):
        path, anchors = self._folder / f"{arm.split()[0]}-policy", self._folder / "anchors.json"
        datasets = [self.dataset(one) for one in dict.fromkeys(("weak", arm))]
        if not anchors.exists():
            count = min(DEFAULT_COUNT, open_dataset(datasets[0]).steps // 2)
            pes.anchors(datasets[0], anchors, count=count, seed=self._seed)
        if not path.exists():
            pes.train(datasets, anchors, path, seed=self._seed)
        return path

    def _correct(self, path):
        """Only the trials that needed help are kept, so that nothing else is added."""
        runtime, kept = pes.open_runtime(self.policy("weak")), 0
        with World(runtime.setup) as world, new_dataset(path, runtime.setup) as writer:
            for index in range(MOST_TRIALS):
                placement = training_placement(3 * self._seed + 2, index)
                trial = supervised_trial(world, runtime, placement)
                if trial.assisted and trial.success:
                    writer.add(trial)
                    if (kept := kept + 1) == ADDED:
                        return
            raise SystemExit(f"Only {kept} trials were corrected. Lower --demonstrations.")


def measure(folder, task, seeds, demonstrations, rollouts):
    """By seed and arm: the steps that the expert drove, and outcomes as strings of 0 and 1."""
    folder = folder / f"{task}-{demonstrations}"
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "corrections.json"
    results = json.loads(file.read_text()) if file.exists() else {}
    for seed, (condition, blind), arm in product(seeds, CONDITIONS.items(), ARMS):
        cell = results.setdefault(str(seed), {}).setdefault(arm, {})
        if len(cell.setdefault(condition, "")) >= rollouts:
            continue
        study = Study(folder / str(seed), task, seed, demonstrations)
        runtime = pes.open_runtime(study.policy(arm), blind_slot=blind)
        episodes = open_dataset(study.dataset(arm)).episodes
        cell["expert steps"] = sum(int(one.taught_steps.sum()) for one in episodes)
        with World(runtime.setup) as world:
            for index in range(len(cell[condition]), rollouts):
                done = rollout(world, runtime, unseen_placement(seed, index), blind_slot=blind)
                cell[condition] += str(int(done.success))
                with replacing(file) as temporary:
                    temporary.write_text(json.dumps(results, indent=1) + "\n")
    return results


def table(results):
    rows = [["Trained on", "Expert's steps", *map(str.capitalize, CONDITIONS)], ["---"] * 4]
    for arm in ARMS:
        cells = [by_arm[arm] for by_arm in results.values() if arm in by_arm]
        pooled = ["".join(cell.get(condition, "") for cell in cells) for condition in CONDITIONS]
        steps = ", ".join(str(cell.get("expert steps", "-")) for cell in cells)
        rows.append([arm, steps, *(f"{one.count('1')} of {len(one)}" for one in pooled)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--task", default="lift")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--demonstrations", type=int, default=10, help="The weak policy's.")
    parser.add_argument("--rollouts", type=int, default=50)
    print(table(measure(**vars(parser.parse_args()))))
