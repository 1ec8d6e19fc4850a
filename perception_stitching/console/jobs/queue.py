"""The console's jobs. They run one at a time, in the order in which they were started."""

import itertools
import json
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from perception_stitching.console.jobs.job import ENDED, Job, Step
from perception_stitching.console.jobs.process import start_worker
from perception_stitching.console.jobs.worker import GRACE_S
from pes_models.errors import InputError
from pes_models.files.staging import clear_abandoned

_MOST_WAITING, _ENDED_KEPT = 10, 10
_LOOK_S = 0.1


class Jobs:
    """A queue of jobs. `beside_robot` says whether a control loop is running."""

    def __init__(self, beside_robot: Callable[[], bool] = lambda: False) -> None:
        self._beside_robot = beside_robot
        self._jobs: list[Job] = []
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._runner = ThreadPoolExecutor(1, "jobs")

    def start(self, title: str, steps: Sequence[Step], **about: Any) -> int:
        """Queue a job, and return its id. `about` goes to the viewers with it."""
        with self._lock:
            return self._queue(Job(next(self._ids), title, steps, about))

    def resume(self, job_id: int) -> None:
        """Queue a cancelled or failed job again, from the step that it did not finish."""
        with self._lock:
            for old in self._jobs:
                if old.id == job_id and old.status in ("cancelled", "failed"):
                    self._queue(
                        Job(next(self._ids), old.title, old.steps, old.about, results=old.results)
                    )
                    self._jobs = [one for one in self._jobs if one is not old]

    def cancel(self, job_id: int) -> None:
        """End a job. Its finished steps keep their outputs, and the running one leaves none."""
        with self._lock:
            for job in self._jobs:
                if job.id == job_id and job.status not in ENDED:
                    job.status = "cancelled" if job.status == "waiting" else "cancelling"

    def dismiss(self, job_id: int) -> None:
        """Forget a job that has ended."""
        with self._lock:
            self._jobs = [one for one in self._jobs if one.id != job_id or one.status not in ENDED]

    def promised(self) -> set[Path]:
        """The outputs of the jobs that have not ended."""
        return {path for job in self._jobs if job.status not in ENDED for path in job.outputs}

    def state(self) -> list[dict[str, Any]]:
        """Each job, oldest first."""
        return [job.state() for job in self._jobs]

    def close(self) -> None:
        """Cancel them all, and wait until they have ended."""
        for job in reversed(self._jobs):
            self.cancel(job.id)
        self._runner.shutdown()

    def _queue(self, job: Job) -> int:
        unfinished = [one for one in self._jobs if one.status not in ENDED]
        for other in unfinished:
            for path in job.outputs & other.outputs:
                raise InputError(
                    f"'{other.title}' is already making {path.name}. Wait for it, or cancel it."
                )
        if len(unfinished) > _MOST_WAITING:
            raise InputError(f"{_MOST_WAITING} jobs are waiting already. Let one finish first.")
        ended = [one for one in self._jobs if one.status in ENDED]
        self._jobs = [*ended[-_ENDED_KEPT:], *unfinished, job]
        self._runner.submit(self._run, job)
        return job.id

    def _run(self, job: Job) -> None:
        with self._lock:
            if job.status != "waiting":
                return
            job.status = "running"
        try:
            with start_worker(self._beside_robot()) as process:
                _follow(job, process)
            # A killed worker could not tidy up.
            for path in job.outputs:
                clear_abandoned(path.parent)
            error = job.error or _sudden_end(process.returncode)
        except Exception as failure:
            error = f"The job could not run: {failure}"
        with self._lock:
            if len(job.results) == len(job.steps):
                job.status = "done"
            elif job.status == "cancelling":
                job.status, job.error = "cancelled", None
            else:
                job.status, job.error = "failed", error


def _follow(job: Job, process: subprocess.Popen[bytes]) -> None:
    """Give the worker its steps, and pass on what it says until it ends or is cancelled."""
    assert process.stdin
    listener = threading.Thread(target=_listen, args=(job, process), daemon=True)
    listener.start()
    with suppress(BrokenPipeError), process.stdin:
        process.stdin.write(
            json.dumps([*map(vars, job.steps[len(job.results) :])], default=str).encode() + b"\n"
        )
        process.stdin.flush()
        while listener.is_alive() and job.status == "running":
            listener.join(_LOOK_S)
    listener.join(GRACE_S)
    # It is not yet reaped, so the group's id is still its own.
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    listener.join()


def _listen(job: Job, process: subprocess.Popen[bytes]) -> None:
    assert process.stdout
    for line in process.stdout:
        if line.endswith(b"\n"):
            job.hear(*json.loads(line))


def _sudden_end(status: int) -> str:
    if status == -signal.SIGKILL:
        return "The job was killed, perhaps for want of memory. Free some, and start it again."
    return f"The job ended with status {status}. The console's terminal may say why."
