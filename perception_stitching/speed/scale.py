"""How time and memory grow with ten times the data."""

import math
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from perception_stitching.operations.anchors import anchors
from perception_stitching.operations.train import train
from perception_stitching.speed.fresh_process import in_fresh_process, peak_resident_gb
from pes_models.config.presets import PRESETS
from pes_models.dataset.episode import Episode
from pes_models.dataset.folder import new_dataset

_FACTOR = 10


def measure_scale(episodes: Sequence[Episode], folder: Path, threads: int) -> dict[str, Any]:
    """Time each size in a fresh process with an empty cache, without Python's imports."""
    figures: dict[str, Any] = {}
    for name, copies in (("usual", 1), ("tenfold", _FACTOR)):
        work = folder / name
        _write_copies(episodes, copies, work / "dataset")
        frames = copies * sum(map(len, episodes))
        cache = str(work / "cache")
        measured = in_fresh_process(threads, _anchors_and_one_pass, work, frames, PES_CACHE=cache)
        figures[name] = {"episodes": copies * len(episodes), "frames": frames, **measured}
    keys = ("anchors_s", "training_pass_s")
    return figures | {
        "growth": {key: figures["tenfold"][key] / figures["usual"][key] for key in keys}
    }


def _write_copies(episodes: Sequence[Episode], copies: int, path: Path) -> None:
    """Each copy's images are translated, or the feature cache would share them."""
    with new_dataset(path, episodes[0].setup) as writer:
        for offset in range(copies):
            for episode in episodes:
                images = {
                    name: np.roll(one, offset, axis=2) for name, one in episode.images.items()
                }
                writer.add(replace(episode, id=f"{episode.id}-{offset}", images=images))
    os.sync()


def _anchors_and_one_pass(folder: Path, frames: int) -> dict[str, float]:
    import sklearn.cluster  # noqa: F401
    import torch

    import pes_models.train.loop  # noqa: F401

    # The first optimiser imports much of torch.
    torch.optim.SGD([torch.zeros(1)])
    dataset, anchor_file = folder / "dataset", folder / "anchors.json"
    started_s = time.perf_counter()
    anchors(dataset, anchor_file)
    chosen_s = time.perf_counter()
    steps = math.ceil(frames / PRESETS["default"].batch)
    train(dataset, anchor_file, folder / "policy", steps=steps)
    return {
        "anchors_s": chosen_s - started_s,
        "training_pass_s": time.perf_counter() - chosen_s,
        "peak_resident_gb": peak_resident_gb(),
    }
