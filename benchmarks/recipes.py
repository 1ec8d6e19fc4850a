"""Success at home, in a changed scene and after each repair, by task, teacher and recipe.

python -m benchmarks.recipes WORK [--studies square,can] [--recipes chunk,mlp] [--seeds 0,1,2]

It resumes, and several can share WORK. Each outcome is added to WORK/recipes.json, or to the file
that --results names, and what that holds is not measured again, on any machine. `pes check` judges
each policy on new demonstrations, so that its verdict can be set beside the successes.
"""

import argparse
import itertools
from functools import partial
from pathlib import Path

import perception_stitching as pes
from benchmarks.outcomes import add_outcome, read_outcomes
from benchmarks.study import ROLLOUTS, Pipeline, made
from pes_models.robot.preprocess import DEFAULT_IMAGE_SIZE
from pes_sim.tasks import SCENE_CHANGES

STUDIES = {
    "square": {"task": "square", "episodes": 200},
    "can": {"task": "can", "episodes": 150},
    "lift": {"task": "lift", "episodes": 150},
    "stack": {"task": "stack", "episodes": 150},
    "human_stack": {"task": "stack", "episodes": 150, "human_like": True},
}
RECIPES = {
    "chunk": {"decoder": "chunk"},
    "mlp": {"decoder": "mlp"},
    "lstm": {"decoder": "lstm"},
    "no_scene": {"decoder": "mlp", "augment": ()},
    "lstm_no_scene": {"decoder": "lstm", "augment": ()},
    "chunk_128": {"decoder": "chunk", "size": 128},
    "chunk_tuned": {"decoder": "chunk", "fine_tune": True},
}
CONDITIONS = (
    *("home", "changed", "blind", "unrepaired", "restored"),
    *("stitched", "adapted", "stitched_changed", "adapted_changed"),
)
CHECK_EPISODES, CHECK_SEED = 10, 1
SIZES = ("demonstrations", "steps", "rollouts")


def pipeline(work, study, recipe, seed, demonstrations, steps, **_):
    size = RECIPES[recipe].get("size", DEFAULT_IMAGE_SIZE)
    data = work / f"{study}-{demonstrations}-{size}"
    collecting = STUDIES[study] | {"episodes": demonstrations, "size": size}
    folder = data / f"{recipe}-{steps or 'default'}" / str(seed)
    training = RECIPES[recipe] | {"steps": steps}
    return Pipeline(data, folder, collecting["task"], seed, collecting, training)


def outcome(run, condition, rollouts):
    """The successes under one condition and, where it can judge that, what `pes check` says."""
    repair = condition.removesuffix("_changed")
    policy = {"stitched": run.stitched, "adapted": run.adapted}.get(repair, run.first)()
    if condition == "blind":
        return {"successes": run.roll_out(policy, rollouts, blind=2)["successes"]}
    if condition.endswith("changed"):
        return {"successes": run.roll_out(policy, rollouts, scene=SCENE_CHANGES)["successes"]}
    if condition == "restored":
        return restored(run, policy, rollouts)
    cameras = run.home if condition == "home" else run.moved
    options = run.collecting | {"episodes": CHECK_EPISODES, "seed": CHECK_SEED}
    unseen = made(
        run.data / "unseen",
        lambda out: pes.collect(out, cameras=[*run.home, run.moved[1]], **options),
    )
    checked = pes.check(policy, unseen, cameras=cameras)
    return {
        "successes": run.roll_out(policy, rollouts, cameras=cameras)["successes"],
        "verdict": checked["verdict"],
        **{key: round(checked[key], 3) for key in ("motion_error", "ok_motion_error")},
    }


def restored(run, policy, rollouts):
    """A refusal to relocate counts as no success."""
    task = run.collecting["task"]
    new = made(
        run.folder / "moved.snapshot",
        lambda out: pes.snapshot(out, task=task, cameras=run.moved, seed=run.seed),
    )
    found = pes.relocate(policy, new, run.folder / "moved.restoration", force=True)
    if found["refusal"]:
        return {"successes": 0, "refusal": found["refusal"]}
    report = run.roll_out(policy, rollouts, cameras=run.moved, restore=found["path"])
    return {"successes": report["successes"]}


def measure(work, cell):
    return outcome(pipeline(work, **cell), cell["condition"], cell["rollouts"])


def table(outcomes):
    """Markdown, with each seed's successes and verdict."""
    rows = {}
    for one in outcomes:
        row = rows.setdefault(
            tuple(one[key] or "Default" for key in ("study", "recipe", *SIZES)), {}
        )
        verdict = f" ({one['verdict']})" if "verdict" in one else ""
        row.setdefault(one["condition"], {})[one["seed"]] = f"{one['successes']}{verdict}"
    header = [name.capitalize() for name in ("study", "recipe", *SIZES, *CONDITIONS)]
    lines = [header, ["---"] * len(header)]
    for names, row in rows.items():
        by_seed = (sorted(row.get(name, {}).items()) for name in CONDITIONS)
        lines.append([*names, *(", ".join(text for _, text in one) for one in by_seed)])
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("--results", type=Path)
    choices = {"seeds": "012", "studies": STUDIES, "recipes": RECIPES, "conditions": CONDITIONS}
    for name, valid in choices.items():
        some = {"type": lambda text: text.split(","), "help": f"Some of {','.join(valid)}."}
        parser.add_argument(f"--{name}", default=list(valid), **some)
    for name in SIZES:
        parser.add_argument(f"--{name}", type=int, help="In place of the study's own.")
    given = parser.parse_args()
    for name, valid in choices.items():
        if unknown := set(getattr(given, name)) - set(valid):
            parser.error(f"--{name} has no {unknown.pop()}. Give some of {','.join(valid)}")
    given.work.mkdir(parents=True, exist_ok=True)
    results = given.results or given.work / "recipes.json"
    for seed, study, recipe, condition in itertools.product(*map(vars(given).get, choices)):
        cell = {"study": study, "recipe": recipe, "seed": int(seed), "condition": condition}
        cell["demonstrations"] = given.demonstrations or STUDIES[study]["episodes"]
        cell |= {"steps": given.steps, "rollouts": given.rollouts or ROLLOUTS}
        add_outcome(given.work, results, cell, partial(measure, given.work))
    print(table(read_outcomes(results)))


if __name__ == "__main__":
    main()
