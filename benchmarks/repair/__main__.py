"""Measures the figures in results/repair.md: `python -m benchmarks.repair WORK`.

WORK keeps every dataset, policy and rollout, so the same command goes on after a kill.
"""

import argparse
from fnmatch import fnmatch
from pathlib import Path

from benchmarks.repair.cells import grid
from benchmarks.repair.report import write_report

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", default="*", help="The cells to run, such as 'lift-1-*'.")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("benchmarks/results"),
        help="For repair.json and repair.png.",
    )
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for cell in grid():
        if fnmatch(cell.name, arguments.only):
            print(cell.result(arguments.work), flush=True)
            cell.figures(arguments.work)
    write_report(arguments.work, arguments.out)
