"""Lift under looks that training never saw, for each option of `pes train`.

python -m benchmarks.looks FOLDER [--seeds 1 2] [--options plain conv]

It keeps what FOLDER/looks.json already holds, and prints the table of results/looks.md.
"""

import argparse
import json
from itertools import product
from pathlib import Path

import perception_stitching as pes
from pes_models.files.staging import replacing

CAMERAS = ("frontview", "agentview")
DEMONSTRATIONS = 100
ROLLOUTS = 50
NOTHING = {"augment": (), "live_batch_norm": False}
OPTIONS = {
    "plain": {},
    "resnet50": {"backbone": "resnet50"},
    "live": {"live_batch_norm": True},
    "overlay": {"augment": ("overlay",)},
    "conv": {"augment": ("conv",)},
    "overlay+conv": {"augment": ("overlay", "conv")},
    "overlay+conv+live": {"augment": ("overlay", "conv"), "live_batch_norm": True},
}
CONDITIONS = {
    "Home": {},
    "Lighting": {"scene": ["lighting"]},
    "Table": {"scene": ["table"]},
    "Background": {"scene": ["background"]},
    "All three": {"scene": ["lighting", "table", "background"]},
    "Home, slot 2 blind": {"blind": 2},
}


def measure(folder, seeds, options, workers):
    """Outcomes as strings of 0 and 1, by option, condition and seed."""
    file, demonstrations, anchors = (
        folder / name for name in ("looks.json", "lift", "anchors.json")
    )
    outcomes = json.loads(file.read_text()) if file.exists() else {}
    if not demonstrations.exists():
        pes.collect(demonstrations, cameras=CAMERAS, episodes=DEMONSTRATIONS, workers=workers)
    if not anchors.exists():
        pes.anchors([demonstrations], anchors)
    for seed, option, condition in product(seeds, options, CONDITIONS):
        cell = outcomes.setdefault(option, {}).setdefault(condition, {})
        if str(seed) in cell:
            continue
        policy = folder / f"{option}_{seed}"
        if not policy.exists():
            pes.train(demonstrations, anchors, policy, seed=seed, **NOTHING | OPTIONS[option])
        # Each seed has placements of its own.
        common = {"episodes": ROLLOUTS, "seed": seed, "workers": workers}
        report = pes.evaluate(policy, **common, **CONDITIONS[condition])
        cell[str(seed)] = "".join(str(int(one)) for one in report["outcomes"])
        with replacing(file) as temporary:
            temporary.write_text(json.dumps(outcomes, indent=1) + "\n")
    return outcomes


def table(outcomes):
    def cell(by_seed):
        pooled = "".join(by_seed.values())
        return f"{100 * pooled.count('1') / len(pooled):.0f}"

    rows = [["Option", "Seeds", *CONDITIONS], ["---"] * (2 + len(CONDITIONS))]
    for option in filter(outcomes.__contains__, OPTIONS):
        cells = [outcomes[option][condition] for condition in CONDITIONS]
        rows.append([option, str(len(cells[0])), *map(cell, cells)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--options", choices=OPTIONS, nargs="+", default=list(OPTIONS))
    parser.add_argument("--workers", type=int)
    print(table(measure(**vars(parser.parse_args()))))
