"""Starts a scenario in a console, as its start form does."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import yaml

from pes_ros.rig.loading import rig_path
from tests.support.graph.lab import PATIENCE_S
from tests.support.graph.rigs import PATIENT, PATIENT_LIMITS, STAND_IN, write_rig

UNHURRIED_HZ = 2


def patient_sim_rig(folder, **changes):
    """The shipped `sim` rig as FOLDER/rig.yaml, with watchdogs that a busy machine cannot trip."""
    rig = yaml.safe_load(rig_path("sim").read_text())
    rig |= {"timeouts": dict.fromkeys(rig["timeouts"], 5), "limits": rig["limits"] | PATIENT_LIMITS}
    rig["timeouts"] |= {"clock_skew_s": 2 * PATIENT["source_s"]}
    (path := Path(folder) / "rig.yaml").write_text(yaml.safe_dump(rig | changes))
    return path


def unhurried_rig(folder):
    """The stand-in rig, with so few messages that its nodes keep up beside a browser."""
    return write_rig(
        Path(folder),
        cameras=[camera | {"fps": 4} for camera in STAND_IN["cameras"]],
        actions={"rate_hz": UNHURRIED_HZ},
        arm={"command_rate_hz": 10},
        timeouts=dict.fromkeys(PATIENT, 5),
    )


def until(console, condition):
    """Wait until `condition(state.scenario)` is true, and give that state."""
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition(state := (everything := console.desk.state())["scenario"] or {}):
        # Between two scenarios of a switch, the first has ended, and not failed.
        assert state or not (everything["ended"] or {}).get("failed"), everything["ended"]
        assert time.monotonic() < deadline_s, state
        time.sleep(0.05)
    return state


def start(console, scenario, **arguments):
    """The running scenario. Paths are names in the console's folder, and `rig` is rig.yaml.

    A simulated rig gets a network of its own. For the stand-in robot, use the `lab` fixture.
    """
    console.desk.start_scenario(scenario, {"rig": "rig.yaml", "markers": False} | arguments, True)
    until(console, lambda state: state.get("phase") == "running" and state["linked"])
    return console.desk.scenario


class Served:
    """`pes WORDS` as a process in `folder`, once it has printed its console's `url`."""

    def __init__(self, folder, *words):
        self._log = Path(folder).parent / f"pes_{time.monotonic_ns()}.log"
        command = [sys.executable, "-m", "perception_stitching", *words]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        deadline_s = time.monotonic() + PATIENCE_S
        while not (link := re.search(r"console is at (\S+)\n", self.said)):
            if self.process.poll() is not None or time.monotonic() > deadline_s:
                self.process.terminate()
                raise AssertionError(self.said)
            time.sleep(0.05)
        self.url = link[1]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for pid in children(self.process.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
        self.process.terminate()
        self.process.wait(PATIENCE_S)

    @property
    def said(self):
        return self._log.read_text()

    def child(self, word):
        return child_with(word, self.process.pid)


def children(parent):
    """The command line of each living process below that one, by its id."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, above, *_ = (process / "stat").read_text().rpartition(") ")[2].split()
            if int(above) == parent and state != "Z":
                found[int(process.name)] = (process / "cmdline").read_text().split("\0")
                found |= children(int(process.name))
    return found


def is_alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def child_with(word, parent=None):
    """The id of the one process below `parent`, or below this one, whose command has that word."""
    (pid,) = (pid for pid, words in children(parent or os.getpid()).items() if word in words)
    return pid


def press(page, name, done):
    """Press a button until `done` shows, as a person does whose press came too late."""
    button = page.get_by_role("button", name=name, exact=True)
    button.click()
    first_s = last_s = time.monotonic()
    while not done.is_visible():
        assert time.monotonic() < first_s + PATIENCE_S, page.locator("body").inner_text()
        if time.monotonic() > last_s + 3:
            button.evaluate_all("buttons => buttons.forEach((one) => one.click())")
            last_s = time.monotonic()
        page.wait_for_timeout(200)
