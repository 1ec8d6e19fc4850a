"""How long `deploy` takes from a camera's move to the next successful trial, over DDS.

Run it on a quiet machine: python -m benchmarks.restore_deploy POLICY [--snapshot FOLDER]

The simulator runs in real time and stands in for the operator, but for the one confirmation,
which is given as soon as it is asked for. The camera moves in the middle of a trial.
"""

import argparse
import tempfile
import time
from pathlib import Path

from pes_models.config.manifest import read_manifest
from pes_models.system import variables_set
from pes_ros.bringup.network import dds_environment, private_network
from pes_ros.topics import RESTORATION, RestorationStatus
from tests.support.graph.lab import Lab

MOVES_AFTER_S = 0.5


def measure(lab: Lab, policy: Path, snapshot: str, shift: str, lockstep: bool) -> dict[str, float]:
    """The seconds from the move to each stage."""
    setup = read_manifest(policy).setup
    cameras, moved = ",".join(setup.camera_names), f"{','.join(setup.camera_names)}+{shift}"
    world = {"task": setup.task, "robot": setup.robot, "cameras": cameras, "arm": True}
    world |= {"lockstep": lockstep}
    lab.up("deploy", policy=str(policy), snapshot=snapshot, out="", home=False, **world)
    trials, repair = lab.session("policy"), lab.remote.history(RESTORATION, RestorationStatus)
    lab.until(lambda: trials and trials[-1].successes and lab.gate.source is None)
    lab.until(lambda: lab.gate.source == "policy")
    lab.pass_time(MOVES_AFTER_S)
    started_s, stages = time.monotonic(), {}

    def reach(stage: str, condition) -> None:
        lab.until(condition)
        stages[stage] = round(time.monotonic() - started_s, 1)

    lab.remote.set_parameters("sim_bridge", views=moved)
    reach("stopped", lambda: trials[-1].phase == "blocked" and "camera" in trials[-1].message)
    reach("asked", lambda: repair[-1].phase in ("proposed", "unsure"))
    successes = trials[-1].successes
    lab.remote.call("camera_monitor/accept")
    reach("running", lambda: lab.gate.source == "policy")
    reach("succeeded", lambda: trials[-1].successes > successes)
    return stages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", type=Path, help="A policy for a simulated task.")
    parser.add_argument("--snapshot", default="", help="Its old views, if it stores none.")
    parser.add_argument("--shifts", nargs="+", default=["orbit50", "orbit-50", "orbit25+up15"])
    parser.add_argument("--lockstep", action="store_true", help="For a machine that is busy.")
    arguments = parser.parse_args()
    for shift in arguments.shifts:
        with tempfile.TemporaryDirectory() as state, private_network() as network:
            variables = dds_environment(network)
            with variables_set(variables | {"XDG_STATE_HOME": state}), Lab(variables) as lab:
                stages = measure(
                    lab, arguments.policy, arguments.snapshot, shift, arguments.lockstep
                )
        print(f"{shift}, one confirmation. Seconds after the move: {stages}")


if __name__ == "__main__":
    main()
