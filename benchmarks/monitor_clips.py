"""Measures `pes monitor` on real clips of a robot: `python -m benchmarks.monitor_clips`.

Every dataset comes from `pes import`, and every reference is one episode, or half of one. With
`--any-look`, it is judged as that of an encoder that was trained with the `scene` augmentation.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import perception_stitching as pes
from pes_calibration.drift.recording import watch_episode
from pes_calibration.drift.reference import Reference
from pes_models.dataset.folder import open_dataset
from pes_models.dataset.views import summarise_view
from tests.support.robot_clips import FIXED, import_clips, labels, within_a_clip


def monitor_any_look(reference, dataset):
    """`pes monitor` does this only for a policy, and so few episodes train none."""
    report, taught = pes.monitor(reference, dataset), open_dataset(reference).episodes
    for camera in report["cameras"]:
        name = camera["name"]
        references = {name: Reference(summarise_view(taught, name), camera["mount"], any_look=True)}
        (episode,) = open_dataset(dataset).episodes
        camera["fault"] = watch_episode(references, episode)[name].fault
    return report


def between_clips(folder, monitor, **options):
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
                (found,) = monitor(reference, dataset)["cameras"]
                right = found["fault"] == ("moved" if label == "moved" else None)
                yield row, f"{reference.name} {dataset.name}", right


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=84)
    parser.add_argument("--any-look", action="store_true")
    options = vars(parser.parse_args())
    options["monitor"] = monitor_any_look if options.pop("any_look") else pes.monitor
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
