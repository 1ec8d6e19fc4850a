"""Which jobs are still to run, in which order, and which replay serves which job."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pes_sim.benchmark.cells import Cell
from pes_sim.benchmark.jobs import Evaluate, Job, Replay

Records = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Step:
    """A job to run. `inputs` maps each input's key to that of the job whose output serves."""

    job: Job
    inputs: dict[str, str]


def plan_steps(
    cells: Sequence[Cell], records: Records, stored: Collection[str], only: Collection[str] = ()
) -> list[Step]:
    """The unfinished work of the experiments `only`, or of all, with inputs before their users.

    `records` are the finished jobs by key, and `stored` the keys whose outputs still exist.
    A replay takes every camera that the whole grid still needs, so that it runs once.
    """
    stand_ins: dict[str, Job] = {}
    missing: dict[tuple[Job, float], list[Replay]] = {}
    for job in _unfinished(cells, records, stored):
        if isinstance(job, Replay):
            missing.setdefault((job.source, job.error_cm), []).append(job)
    for replays in missing.values():
        cameras = tuple(sorted({camera for replay in replays for camera in replay.cameras}))
        stand_ins |= {replay.key: replace(replay, cameras=cameras) for replay in replays}

    def provider(job: Job) -> str:
        return _stored_as(job, records, stored) or stand_ins.get(job.key, job).key

    chosen = [cell for cell in cells if not only or cell.experiment in only]
    jobs = (stand_ins.get(job.key, job) for job in _unfinished(chosen, records, stored))
    steps = {job.key: Step(job, {one.key: provider(one) for one in job.inputs()}) for job in jobs}
    return list(steps.values())


def _unfinished(cells: Sequence[Cell], records: Records, stored: Collection[str]) -> Iterable[Job]:
    found: dict[str, Job] = {}

    def visit(job: Job) -> None:
        # An evaluation's record is all of its output.
        done = job.key in records if isinstance(job, Evaluate) else _stored_as(job, records, stored)
        if not done and job.key not in found:
            for one in job.inputs():
                visit(one)
            found[job.key] = job

    for cell in cells:
        for job in (*cell.evaluations.values(), *cell.videos.values()):
            visit(job)
    return found.values()


def _stored_as(job: Job, records: Records, stored: Collection[str]) -> str | None:
    if job.key in stored:
        return job.key
    if isinstance(job, Replay):
        for key in sorted(stored):
            other = records[key]["parameters"]
            if (
                key.startswith(job.kind)
                and (other["source"], other["error_cm"]) == (job.source.key, job.error_cm)
                and set(job.cameras) <= set(other["cameras"])
            ):
                return key
    return None
