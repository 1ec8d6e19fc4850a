"""Runs a plan's steps as Ray tasks, always starting the earliest one whose inputs are there."""

import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from pes_models.progress import Progress
from pes_sim.benchmark.folder import RunFolder
from pes_sim.benchmark.jobs import Evaluate, Train
from pes_sim.benchmark.plan import Step
from pes_sim.benchmark.view_repair import ViewRepair

RETRIES = 3
"""For a lost worker or node. A job that raises an error would do so again, and is not retried."""
LOG = "log.txt"
_LOOK_FOR_NODES_S = 10.0


def run_steps(
    steps: Sequence[Step],
    run: RunFolder,
    workers: int | None,
    repair: ViewRepair,
    progress: Progress,
) -> dict[str, str]:
    """Run the steps, and return why each failed job failed. Jobs that need one are left out."""
    task = ray.remote(num_cpus=1, max_retries=RETRIES)(run_job)
    waiting, errors = list(steps), {}
    running: dict[Any, Step] = {}
    while waiting or running:
        progress("Jobs", len(steps) - len(waiting) - len(running), len(steps))
        # Ray would not keep the grid's order, so it is given only what it can start at once.
        resources = ray.cluster_resources()
        at_once = workers or max(1, int(resources.get("CPU", 0)))
        room = at_once - len(running)
        ready = [step for step in waiting if run.stored.issuperset(step.inputs.values())]
        for step in ready[: max(room, 0)]:
            waiting.remove(step)
            gpus = gpu_share(resources.get("GPU", 0), at_once) if isinstance(step.job, Train) else 0
            running[task.options(num_gpus=gpus).remote(step, run.path, repair)] = step
        for finished in ray.wait(list(running), timeout=_LOOK_FOR_NODES_S)[0]:
            job = running.pop(finished).job
            try:
                record = ray.get(finished)
            except RayError as error:
                cause = error.cause if isinstance(error, RayTaskError) else error
                errors[job.key] = f"{type(cause).__name__}: {cause}"
                _log(run, f"{job.key} failed\n{error}")
                run.failed.append(job.key)
                for step in list(waiting):
                    if not set(run.failed).isdisjoint(step.inputs.values()):
                        waiting.remove(step)
                        run.failed.append(step.job.key)
            else:
                run.add(job.key, record)
                _log(run, f"{job.key} {record['cpu_s']} s {record['result']}")
            if isinstance(job, Evaluate) or job.key in errors:
                run.save()
    progress("Jobs", len(steps), len(steps))
    return errors


def gpu_share(gpus: float, at_once: int) -> float:
    """What a training claims, so that those that run `at_once` spread over all the GPUs."""
    return 1 / math.ceil(at_once / gpus) if gpus else 0


def run_job(step: Step, run: Path, repair: ViewRepair) -> dict[str, Any]:
    """The Ray task of one step."""
    # Only workers load torch and the simulator.
    from pes_sim.benchmark.worker import perform

    return perform(step, run, ray.get_runtime_context().get_node_id()[:8], repair)


def _log(run: RunFolder, text: str) -> None:
    with (run.path / LOG).open("a") as log:
        print(time.strftime("%F %T"), text, file=log)
