"""A study's file of outcomes, which several processes fill, and none measures twice."""

import json

from filelock import FileLock

from pes_models.files.staging import replace_file


def read_outcomes(results):
    return json.loads(results.read_text()) if results.exists() else []


def add_outcome(work, results, cell, measure):
    """Add the cell and `measure(cell)` to `results`, unless it is there."""
    with FileLock(work / f"{'-'.join(map(str, cell.values()))}.lock"):
        if any(cell.items() <= one.items() for one in read_outcomes(results)):
            return
        found = cell | measure(cell)
        with FileLock(work / "results.lock"):
            lines = ",\n".join(map(json.dumps, [*read_outcomes(results), found]))
            replace_file(results, f"[\n{lines}\n]\n".encode())
        print(json.dumps(found), flush=True)
