"""How soon the gate stops after a process dies, over DDS and with the default timeouts.

Run it on a quiet machine: python -m benchmarks.stop
"""

import os
import signal
import tempfile
import time
from pathlib import Path

from pes_models.system import variables_set
from pes_ros.bringup.network import dds_environment, private_network
from tests.support.graph.lab import Lab
from tests.support.graph.rigs import write_rig
from tests.support.synthetic import make_policy, make_setup

REPEATS = 5


def silence(lab, statuses, process):
    """Freeze a process in mid-trial. Like a death, that gives the others no notice."""
    lab.arm()
    lab.start_trial(statuses)
    lab.pass_time(0.3 + 0.05 * os.urandom(1)[0] / 255)
    process.send_signal(signal.SIGSTOP)
    started_s = time.monotonic()
    lab.until(lambda: lab.gate.mode == "stopped")
    result = time.monotonic() - started_s, lab.gate.reason
    process.send_signal(signal.SIGCONT)
    lab.pass_time(0.5)
    return result


def main(folder, environment):
    policy = make_policy(folder, make_setup(reference="target"))
    rig = write_rig(folder, timeouts={})
    with Lab(environment) as lab:
        lab.robot(rig)
        bare = dict.fromkeys(("home", "teleop", "monitor"), False)
        graph = lab.up("deploy", rig=str(rig), policy=str(policy), out="", **bare)
        statuses = lab.session("policy")
        lab.until_phase(statuses, "waiting")
        for name, process in (
            ("camera", lab.drivers["side"]),
            ("state", lab.drivers["arm"]),
            ("policy", graph.processes["policy"]),
        ):
            results = [silence(lab, statuses, process) for _ in range(REPEATS)]
            print(f"{name}: at worst {1000 * max(results)[0]:.0f} ms", {why for _, why in results})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, private_network() as network:
        variables = dds_environment(network)
        with variables_set(variables):
            main(Path(scratch), variables)
