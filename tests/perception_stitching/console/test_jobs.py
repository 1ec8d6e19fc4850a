"""Jobs run in turn and at idle priority, and leave nothing behind when they are ended."""

import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from perception_stitching.console.jobs.job import ENDED, Step
from perception_stitching.console.jobs.process import PRIORITY_VARIABLE
from perception_stitching.console.jobs.queue import Jobs
from pes_models.errors import InputError
from pes_models.files.staging import FOLDER_LOCK, locked
from tests.support.synthetic import make_dataset

pytestmark = pytest.mark.slow

CONSOLE = """
import sys, time
from perception_stitching.console.jobs.queue import Jobs, Step
Jobs().start("", [Step("", "merge", {"datasets": sys.argv[2:], "out": sys.argv[1]})])
time.sleep(1000)
"""


@pytest.fixture
def jobs():
    with closing(Jobs()) as jobs:
        yield jobs


@pytest.fixture
def merging(work):
    datasets = [make_dataset(work / f"d{seed}", episodes=1, seed=seed) for seed in range(2)]
    return Step("Merge", "merge", {"datasets": datasets, "out": work / "out"})


def held_up(work):
    """While it is held, the merged dataset waits in its hidden folder."""
    return locked(work / f".out{FOLDER_LOCK}")


def until(condition):
    deadline_s = time.monotonic() + 240
    while not (value := condition()):
        assert time.monotonic() < deadline_s
        time.sleep(0.05)
    return value


def ended(jobs):
    until(lambda: all(job["status"] in ENDED for job in jobs.state()))
    return jobs.state()


def worker_of(parent):
    """The folder in /proc of that process's job, once it runs Python."""
    for file in Path(f"/proc/{parent}/task").glob("*/children"):
        for child in (Path("/proc", pid) for pid in file.read_text().split()):
            command = (child / "cmdline").read_text()
            if command.startswith(sys.executable) and "jobs.worker" in command:
                return child
    return None


def test_steps_run_in_turn_until_one_is_refused_in_its_own_words(jobs, merging, work):
    info, missing = (Step("Look", "info", {"path": work / name}) for name in ("out", "missing"))
    jobs.start("First", [merging, info, missing, info], screen="mine")
    jobs.start("Second", [info])
    first, second = ended(jobs)
    assert (first["status"], first["about"]) == ("failed", {"screen": "mine"})
    assert [report["episodes"] for report in first["results"]] == [2, 2]
    assert first["error"].startswith(f"{work / 'missing'} does not exist. Name a dataset")
    assert second["status"] == "done"

    make_dataset(work / "missing", episodes=3)
    jobs.resume(first["id"])
    jobs.dismiss(second["id"])
    (resumed,) = ended(jobs)
    assert [report["episodes"] for report in resumed["results"]] == [2, 2, 3, 2]


def test_a_job_waits_its_turn_and_cancelling_leaves_nothing(jobs, merging, work):
    with held_up(work):
        running = jobs.start("First", [merging])
        waiting = jobs.start("Second", [Step("Look", "info", {"path": work / "d0"})])
        with pytest.raises(InputError, match="'First' is already making out"):
            jobs.start("Third", [merging])
        until(lambda: list(work.glob(".out.*.partial/whole")))
        until(lambda: (jobs.state()[0]["progress"] or {}).get("stage") == "Copying")
        assert [job["status"] for job in jobs.state()] == ["running", "waiting"]
        jobs.cancel(waiting)
        jobs.cancel(running)
        assert [(job["status"], job["results"]) for job in ended(jobs)] == [("cancelled", [])] * 2
    assert sorted(path.name for path in work.iterdir()) == ["d0", "d1"]


def test_a_killed_job_says_so_and_the_next_one_runs(jobs, merging, work):
    with held_up(work):
        jobs.start("First", [merging])
        jobs.start("Second", [Step("Look", "info", {"path": work / "d0"})])
        os.kill(int(until(lambda: worker_of(os.getpid())).name), 9)
        first, second = ended(jobs)
    assert ("was killed" in first["error"], second["status"]) == (True, "done")


def test_a_job_ends_when_its_console_is_killed(merging, work):
    command = [sys.executable, "-c", CONSOLE, work / "out", *merging.arguments["datasets"]]
    with held_up(work), subprocess.Popen(command, stderr=subprocess.PIPE) as console:
        try:
            until(lambda: list(work.glob(".out.*.partial/whole")))
        finally:
            console.kill()
        # The job shares this pipe, which therefore ends only when the job does.
        assert console.stderr.read() == b""
    assert sorted(path.name for path in work.iterdir()) == ["d0", "d1"]


def test_a_job_runs_at_idle_priority_in_an_idle_session(merging, work, monkeypatch):
    monkeypatch.delenv(PRIORITY_VARIABLE)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(6))
    own = Path("/proc/self/autogroup")
    before = own.exists() and own.read_text()
    with held_up(work), closing(Jobs(beside_robot=lambda: True)) as jobs:
        jobs.start("Merge", [merging])
        worker = until(lambda: worker_of(os.getpid()))
        assert os.sched_getscheduler(int(worker.name)) == os.SCHED_IDLE
        assert subprocess.check_output(["ionice", "-p", worker.name]) == b"idle\n"
        assert b"OMP_NUM_THREADS=3" in (worker / "environ").read_bytes().split(b"\0")
        if before:
            until(lambda: (worker / "autogroup").read_text().endswith("nice 19\n"))
            assert own.read_text() == before
