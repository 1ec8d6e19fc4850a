"""The whole method in simulation, through the real nodes."""

import json
import os
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from perception_stitching.demo.schedule import run_stages
from perception_stitching.demo.stages import CONDITIONS, DemoSettings, stages
from pes_models.dataset.folder import Dataset, open_dataset
from pes_models.errors import InputError
from pes_models.evaluation.success_rate import SuccessRate
from pes_models.extras import require_extras
from pes_models.files.staging import replace_file
from pes_models.progress import Progress, silent

_SETTINGS_FILE = "demo.json"


def demo(
    out: str | Path | None = None,
    *,
    seed: int = 0,
    episodes: int = 100,
    trials: int = 30,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Run the stages that `out` still lacks. By default it is runs/demo, or runs/demo_SEED."""
    started_s = time.monotonic()
    folder = Path(out or (f"runs/demo_{seed}" if seed else "runs/demo")).absolute()
    if episodes < 10 or trials < 1:
        raise InputError("The demo needs at least 10 episodes and 1 trial.")
    require_extras("The demo", {"sim": ["robosuite"], "ros": ["rclpy"]})
    settings = DemoSettings(seed, episodes, trials)
    _claim(folder, settings)
    try:
        with FileLock(folder / ".lock", timeout=0):
            lanes = len(os.sched_getaffinity(0))
            reused = run_stages(stages(settings, folder), lanes, folder / "logs", progress)
            report = _report(folder, progress)
    except Timeout:
        raise InputError(f"Another demo is running in {folder}. Choose another --out.") from None
    return report | {"reused": reused, "seconds": time.monotonic() - started_s}


def _claim(folder: Path, settings: DemoSettings) -> None:
    """Results are reused only under the settings that made them."""
    file, wanted = folder / _SETTINGS_FILE, json.dumps(asdict(settings))
    if file.is_file():
        if (found := file.read_text().strip()) != wanted:
            raise InputError(f"{folder} holds a demo with {found}. Choose another --out.")
    elif folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files. Choose a new or empty --out.")
    else:
        replace_file(file, f"{wanted}\n".encode())


def _counted(trials: Dataset) -> Dataset:
    return replace(trials, episodes=tuple(one for one in trials.episodes if not one.cut_short))


def _report(folder: Path, progress: Progress) -> dict[str, Any]:
    trials = {one.name: _counted(open_dataset(folder / "trials" / one.name)) for one in CONDITIONS}
    rates = {
        name: SuccessRate(
            sum(bool(trial.success) and not trial.assisted for trial in dataset.episodes),
            len(dataset.episodes),
        )
        for name, dataset in trials.items()
    }
    video, plot = folder / "side_by_side.mp4", folder / "success.png"
    drawn = video, plot, folder / "restoration.gif"
    newest_trial_s = max(dataset.path.stat().st_mtime for dataset in trials.values())
    if not all(path.exists() and path.stat().st_mtime > newest_trial_s for path in drawn):
        from perception_stitching.demo.pictures import draw

        progress("Drawing", 0, 1)
        draw(trials, rates, *drawn)
        progress("Drawing", 1, 1)
    return {
        "success": {name: rate.rate for name, rate in rates.items()},
        "intervals": {name: list(rate.interval) for name, rate in rates.items()},
        "successes": {name: rate.successes for name, rate in rates.items()},
        "trials": rates[CONDITIONS[0].name].episodes,
        "path": str(folder),
        "video": str(video),
        "plot": str(plot),
        "animation": str(drawn[2]),
    }
