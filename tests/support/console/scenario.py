"""Starts a scenario in a console, as its start form does."""

import time
from pathlib import Path

import yaml

from pes_ros.rig.loading import rig_path
from tests.support.graph.lab import PATIENCE_S
from tests.support.graph.rigs import PATIENT, PATIENT_LIMITS


def patient_sim_rig(folder, **changes):
    """The shipped `sim` rig as FOLDER/rig.yaml, with watchdogs that a busy machine cannot trip."""
    rig = yaml.safe_load(rig_path("sim").read_text())
    rig |= {"timeouts": dict.fromkeys(rig["timeouts"], 5), "limits": rig["limits"] | PATIENT_LIMITS}
    rig["timeouts"] |= {"clock_skew_s": 2 * PATIENT["source_s"]}
    (path := Path(folder) / "rig.yaml").write_text(yaml.safe_dump(rig | changes))
    return path


def until(console, condition):
    """Wait until `condition(state.scenario)` is true, and give that state."""
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition(state := (everything := console.desk.state())["scenario"] or {}):
        assert state or not everything["ended"], everything["ended"]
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
