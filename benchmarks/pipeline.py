"""The real robot's procedure at full size, in simulation: `python -m benchmarks.pipeline FOLDER`.

Run it again to resume. It exits with status 1 if a rate misses its bound.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from pes_models.dataset.folder import open_dataset
from pes_models.dataset.pauses import active_steps
from pes_models.evaluation.success_rate import SuccessRate
from tests.support.graph import pipeline

TIMEOUT_S = 8.0
CONDITIONS = {
    "original": ("original", {}),
    "stitched": ("stitched", {"cameras": pipeline.MOVED_CAMERAS}),
    "blind": ("original", {"blind": 2}),
    "moved": ("original", {"cameras": pipeline.MOVED_CAMERAS}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--trials", type=int, default=50)
    options = parser.parse_args()
    folder = options.folder

    pipeline.record(folder / "demonstrations", options.episodes)
    source = open_dataset(folder / "demonstrations")
    paused = 1 - np.concatenate([active_steps(episode) for episode in source.episodes]).mean()
    print(f"demonstrations: {len(source.episodes)}, {source.steps} steps, {paused:.0%} paused")

    pipeline.replay(folder / "demonstrations", folder / "replays")
    replays = open_dataset(folder / "replays").episodes
    good = sum(bool(episode.usable and episode.success) for episode in replays)
    error_m = max(episode.replay.position_error_m.max() for episode in replays)
    print(f"replays: {good} of {len(replays)} succeed, within {error_m * 1000:.1f} mm", flush=True)

    pipeline.learn(folder)
    rates = {}
    for name, (policy, arguments) in CONDITIONS.items():
        out = folder / f"trials_{name}"
        trials = pipeline.deploy(folder / policy, out, options.trials, TIMEOUT_S, **arguments)
        rate = SuccessRate(sum(trial.success for trial in trials), len(trials))
        rates[name] = rate.rate
        print(f"{name}: {rate}", flush=True)
    met = rates["original"] >= 0.8 and rates["stitched"] >= 0.7 and rates["blind"] < 0.5
    return 0 if met and good == len(replays) and error_m <= 0.01 else 1


if __name__ == "__main__":
    sys.exit(main())
