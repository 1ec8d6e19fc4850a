"""Collect scripted demonstrations in simulation."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pes_models.dataset.folder import new_dataset
from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import DATASET
from pes_models.progress import Progress, silent
from pes_sim.tasks import sim_setup


def collect(
    out: str | Path,
    *,
    task: str = "lift",
    cameras: Sequence[str] = ("frontview", "agentview"),
    episodes: int = 150,
    robot: str = "Panda",
    render_quality: str = "fast",
    seed: int = 0,
    workers: int | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write a dataset of `episodes` successful demonstrations. `attempts` counts failures too."""
    setup = sim_setup(task, cameras, robot, render_quality)
    if episodes < 1:
        raise InputError(f"Cannot collect {episodes} episodes. Ask for at least 1.")
    output = Output(out, DATASET, force, keep_unfinished=True)
    from perception_stitching.operations.sim_snapshot import dataset_snapshot
    from pes_sim.collect import demonstrations

    steps = attempts = 0
    with new_dataset(output, setup) as writer:
        progress("Collecting", 0, episodes)
        made = demonstrations(setup, episodes, seed, workers, dataset_snapshot)
        for done, (episode, tries) in enumerate(made, 1):
            writer.add(episode)
            steps += len(episode)
            attempts += tries
            progress("Collecting", done, episodes)
    return {"path": str(out), "episodes": episodes, "steps": steps, "attempts": attempts}
