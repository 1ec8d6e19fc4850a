"""Measures `pes monitor` on real clips of a robot: `python -m benchmarks.monitor_clips`.

Every dataset comes from `pes import`, and every reference is one episode, or half of one.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import perception_stitching as pes
from tests.support.robot_clips import FIXED, import_clips, labels, within_a_clip


def between_clips(folder, **options):
    """The same for each labelled pair, both ways."""
    rows = {"moved": "Real move is caught", "unmoved": "No alarm between unmoved episodes"}
    for label, row in rows.items():
        for pair in labels()[label]:
            camera = FIXED[pair["view"]]
            paths = [folder / f"{name}_{camera}" for name in pair["episodes"]]
            for name, path in zip(pair["episodes"], paths, strict=True):
                if not path.exists():
                    import_clips(path, [name], cameras=[camera], **options)
            for reference, dataset in (paths, paths[::-1]):
                (found,) = pes.monitor(reference, dataset)["cameras"]
                right = found["fault"] == ("moved" if label == "moved" else None)
                yield row, f"{reference.name} {dataset.name}", right


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=84)
    options = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        clips = labels()["episodes"]
        results = [one for name in clips for one in within_a_clip(folder, name, **options)]
        results += between_clips(folder, **options)
    rows = defaultdict(dict)
    for row, case, right in results:
        rows[row][case] = right
    print("| Test | Right | Wrong |\n|---|---|---|")
    for row, cases in rows.items():
        wrong = [case for case, right in cases.items() if not right]
        print(f"| {row} | {len(cases) - len(wrong)} of {len(cases)} | {', '.join(wrong)} |")


if __name__ == "__main__":
    main()
