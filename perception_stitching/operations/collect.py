"""Collect scripted demonstrations in simulation."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pes_models.dataset.folder import new_dataset, open_dataset
from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import DATASET
from pes_models.progress import Progress, silent
from pes_models.robot.preprocess import DEFAULT_IMAGE_SIZE
from pes_sim.tasks import can_be_scripted, sim_setup


def collect(
    out: str | Path,
    *,
    task: str = "lift",
    cameras: Sequence[str] = ("frontview", "agentview"),
    episodes: int = 150,
    robot: str = "Panda",
    render_quality: str = "fast",
    size: int = DEFAULT_IMAGE_SIZE,
    human_like: bool = False,
    start_from: str | Path | None = None,
    seed: int = 0,
    workers: int | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write a dataset of `episodes` successful demonstrations. `attempts` counts failures too.

    `human_like` ones are late and uneven, have pauses, and differ in the way that they take.
    With `start_from`, a simulated dataset, `out` begins with copies of its episodes, which are
    counted in `copied`. Its set-up then stands in for `task`, `cameras` and the rest.
    """
    earlier = open_dataset(Path(start_from)).episodes if start_from else ()
    setup = earlier[0].setup if earlier else sim_setup(task, cameras, robot, render_quality, size)
    if earlier and not can_be_scripted(earlier):
        raise InputError(
            f"{start_from} was not recorded in this simulator, so no script can add to it. "
            "Record more on the robot, with `pes up record`."
        )
    if episodes < 1:
        raise InputError(f"Cannot collect {episodes} episodes. Ask for at least 1.")
    output = Output(out, DATASET, force, [start_from], keep_unfinished=True)
    from perception_stitching.operations.sim_snapshot import dataset_snapshot
    from pes_sim.collect import demonstrations

    steps = attempts = 0
    with new_dataset(output, setup) as writer:
        for done, episode in enumerate(earlier, 1):
            writer.add(episode)
            progress("Copying", done, len(earlier))
        progress("Collecting", 0, episodes)
        made = demonstrations(setup, episodes, seed, workers, dataset_snapshot, human_like)
        for done, (episode, tries) in enumerate(made, 1):
            writer.add(episode)
            steps += len(episode)
            attempts += tries
            progress("Collecting", done, episodes)
    report = {"path": str(out), "episodes": episodes, "steps": steps, "attempts": attempts}
    return report | ({"copied": len(earlier)} if earlier else {})
