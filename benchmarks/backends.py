"""Whether a policy succeeds as often in 8-bit integers as in float32, on the same placements.

python -m benchmarks.backends WORK [--study stack] [--recipe mlp] [--backends onnx,int8]

It shares WORK and its policies with benchmarks.recipes, and resumes as that does.
"""

import argparse
import itertools
from functools import partial
from pathlib import Path

from benchmarks.outcomes import add_outcome
from benchmarks.recipes import RECIPES, STUDIES, pipeline


def measure(work, cell):
    run = pipeline(work, **cell, demonstrations=STUDIES[cell["study"]]["episodes"], steps=None)
    policy = run.stitched() if cell["condition"] == "stitched" else run.first()
    report = run.roll_out(policy, cell["rollouts"], backend=cell["backend"])
    return {"successes": report["successes"]}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("--results", type=Path)
    parser.add_argument("--study", choices=STUDIES, default="stack")
    parser.add_argument("--recipe", choices=RECIPES, default="mlp")
    parser.add_argument("--backends", default=("onnx", "int8"), type=lambda text: text.split(","))
    parser.add_argument("--rollouts", type=int, default=300)
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    results = given.results or given.work / "backends.json"
    for condition, backend in itertools.product(("home", "stitched"), given.backends):
        cell = {"study": given.study, "recipe": given.recipe, "seed": 0, "condition": condition}
        cell |= {"backend": backend, "rollouts": given.rollouts}
        add_outcome(given.work, results, cell, partial(measure, given.work))


if __name__ == "__main__":
    main()
