"""Starts a job's process so that it gets only what a control loop leaves of the machine."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from pes_models.system import OWN_GROUP, module_command

PRIORITY_VARIABLE = "PES_JOB_PRIORITY"
"""Set to `normal`, it lets jobs compete with other programs, on a machine with no robot."""
_IDLE = ["ionice", "--class", "3", "chrt", "--idle", "0"]
_MOST_THREADS = 16


def start_worker(beside_robot: bool) -> subprocess.Popen[bytes]:
    """The leader of a new process group. Beside a robot, its threads take half of the cores."""
    cores = len(os.sched_getaffinity(0))
    threads = min(max(cores // 2, 1) if beside_robot else cores, _MOST_THREADS)
    idle = os.environ.get(PRIORITY_VARIABLE) != "normal"
    process = subprocess.Popen(
        [*(_IDLE if idle else []), *module_command(f"{__package__}.worker")],
        # Threads that spin while they wait for a starved one would waste what little there is.
        env=os.environ | {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "PASSIVE"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=idle,
        **({} if idle else OWN_GROUP),
    )
    if idle:
        _lower_session(process.pid)
    return process


def _lower_session(pid: int) -> None:
    """Linux shares the CPU between sessions first, whatever the priorities inside them."""
    with suppress(FileNotFoundError, ProcessLookupError):
        while True:
            try:
                Path(f"/proc/{pid}/autogroup").write_text("19")
                return
            except BlockingIOError:
                # The whole machine may make ten such changes a second.
                time.sleep(0.1)
