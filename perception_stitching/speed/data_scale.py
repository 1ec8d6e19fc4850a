"""How importing grows with the episodes, and choosing anchors with the image size."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from perception_stitching.operations.anchors import anchors
from perception_stitching.operations.import_dataset import import_dataset
from perception_stitching.speed.fresh_process import in_fresh_process, peak_resident_gb
from perception_stitching.speed.lerobot_sample import write_sample
from perception_stitching.speed.timing import seconds
from pes_models.dataset.folder import new_dataset, open_dataset
from pes_models.robot.preprocess import Camera

_STEPS = 20
_SIDES = (84, 480)


def measure_data_scale(folder: Path, threads: int, quick: bool) -> dict[str, Any]:
    """Time each job in a fresh process, without Python's imports."""
    counts, resized = ((10, 100), 15) if quick else ((100, 1000), 60)
    imports, choices = {}, {}
    for count in counts:
        source = folder / f"lerobot_{count}"
        write_sample(source, count, _STEPS)
        measured = in_fresh_process(threads, _import, source, folder / f"imported_{count}")
        imports[f"{count}_episodes"] = {"frames": count * _STEPS, **measured}
    for side in _SIDES:
        dataset = folder / f"side_{side}"
        _write_at_size(folder / f"imported_{counts[1]}", resized, side, dataset)
        measured = in_fresh_process(threads, _anchors, dataset)
        choices[f"{side}_pixels"] = {"frames": resized * _STEPS, **measured}
    return {"import": imports, "anchors_by_size": choices}


def _write_at_size(source: Path, count: int, side: int, path: Path) -> None:
    """The first camera, translated so that no two episodes look alike."""
    dataset = open_dataset(source)
    name = dataset.setup.camera_names[0]
    setup = replace(dataset.setup, cameras=(Camera(name, side),))
    with new_dataset(path, setup) as writer:
        for offset, episode in enumerate(dataset.episodes[:count]):
            frames = np.roll(episode.images[name], offset, axis=1)
            images = np.stack([cv2.resize(frame, (side, side)) for frame in frames])
            writer.add(replace(episode, setup=setup, images={name: images}))


def _import(source: Path, out: Path) -> dict[str, float]:
    import scipy.spatial.transform  # noqa: F401

    return _cost(lambda: import_dataset(source, out, actions="metric"))


def _anchors(dataset: Path) -> dict[str, float]:
    import sklearn.cluster  # noqa: F401

    return _cost(lambda: anchors(dataset, dataset.with_suffix(".json")))


def _cost(work: Callable[[], object]) -> dict[str, float]:
    cpu_s = time.process_time()
    return {
        "seconds": seconds(work),
        "cpu_seconds": time.process_time() - cpu_s,
        "peak_resident_gb": peak_resident_gb(),
    }
