"""Run a grid of stitching experiments, or go on with one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from perception_stitching.operations.bench_report import bench_report
from perception_stitching.operations.sim_view_repair import SimViewRepair
from pes_models.errors import InputError, require_choice
from pes_models.extras import require_extra
from pes_models.progress import Progress, silent
from pes_sim.benchmark.cells import expand
from pes_sim.benchmark.cluster import ray_session
from pes_sim.benchmark.folder import open_run
from pes_sim.benchmark.grid import read_grid
from pes_sim.benchmark.plan import plan_steps
from pes_sim.benchmark.results import RESULTS


def bench_stitching(
    grid: str | Path,
    out: str | Path,
    *,
    ray_address: str | None = None,
    workers: int | None = None,
    only: Sequence[str] | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Run what `out` still lacks of `grid`, a file or the name of a shipped grid.

    `only` names experiments. `workers` limits the jobs that run at a time. A job that fails is
    listed in `failed` with its reason, and those that do not need it still run.
    """
    read = read_grid(grid)
    cells = [cell for experiment in read.filled() for cell in expand(experiment)]
    for name in only or ():
        require_choice("experiment", name, [experiment.name for experiment in read.experiments])
    if workers is not None and workers < 1:
        raise InputError(f"The benchmark needs at least 1 worker, not {workers}.")
    require_extra("bench", "The stitching benchmark", "ray")
    require_extra("sim", "The stitching benchmark", "robosuite")
    failed: dict[str, str] = {}
    with open_run(Path(out), read, cells) as run:
        steps = plan_steps(cells, run.records, run.stored, only or ())
        try:
            if steps:
                with ray_session(ray_address, workers, run.path):
                    from pes_sim.benchmark.schedule import run_steps

                    failed = run_steps(steps, run, workers, SimViewRepair(), progress)
        finally:
            run.save()
    evaluations = {job.key for cell in cells for job in cell.evaluations.values()}
    return {
        "results": str(Path(out) / RESULTS),
        "report": bench_report(out)["path"],
        "jobs_run": len(steps) - len(run.failed),
        "failed": failed,
        "evaluations": len(evaluations),
        "evaluations_finished": len(evaluations & run.records.keys()),
    }
