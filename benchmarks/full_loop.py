"""The loop's latency with all on: the monitor, recording, a restored view and a console's viewer.

Run it on a quiet machine: python -m benchmarks.full_loop POLICY [--seconds 600]

POLICY has learnt Lift from frontview and agentview. Two drivers play a simulated scene with new
noise in each frame, at 640x480 with depth, after agentview has been turned by 50 degrees.
"""

import argparse
import json
import os
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from subprocess import Popen

import yaml

from benchmarks.bare_browser import blank_page
from benchmarks.console import SETTLE_S, served, viewing
from perception_stitching.speed.loop import FPS, running_loop
from pes_calibration.restore.restoration_file import RESTORATION, write_restoration
from pes_models.files.output import Output
from pes_models.system import cpu_name
from pes_ros.bringup.network import dds_environment
from pes_ros.rig.loading import load_rig
from pes_sim.tasks import sim_setup
from pes_sim.world import World
from tests.support.restorations import true_restoration
from tests.support.stand_ins.rgbd_camera import rig_of_drivers


def with_all_on(stack, folder, rig):
    """Start the cameras' drivers. Returns the rig that has them, and deploy's arguments."""
    rig = rig | {"cameras": rig_of_drivers(FPS)["cameras"]}
    rig_file, restoration = folder / "drivers.yaml", folder / "moved.restoration"
    rig_file.write_text(yaml.safe_dump(rig))
    with World(sim_setup("lift", ["frontview", "agentview"])) as world:
        write_restoration(true_restoration(world), Output(restoration, RESTORATION))
    environment = os.environ | dds_environment(load_rig(rig_file).network)
    for index in range(len(rig["cameras"])):
        command = [sys.executable, "-m", "tests.support.stand_ins.rgbd_camera", "--ros-args"]
        for setting in (f"rig:={rig_file}", f"restoration:={restoration}", f"index:={index}"):
            command += ["-p", setting]
        command += ["-r", f"__node:=camera_{index}", "--disable-external-lib-logs"]
        driver = stack.enter_context(Popen(command, env=environment))
        stack.callback(driver.terminate)
    return rig, {"monitor": True, "restoration": str(restoration), "out": str(folder / "trials")}


def measure(policy, seconds, backend, viewer, browser_niceness):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        page = viewer and stack.enter_context(blank_page())
        beside = partial(with_all_on, stack, folder)
        loop = stack.enter_context(running_loop(policy, backend=backend, beside=beside))
        url = stack.enter_context(served(loop))
        if page:
            stack.enter_context(viewing(page, url, browser_niceness))
        loop.watch(SETTLE_S)
        return loop.measure(seconds) | {"cpu": cpu_name()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("policy")
    parser.add_argument("--seconds", type=float, default=600.0)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--viewer", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument(
        "--browser-niceness", type=int, default=0, help="19 stands in for another machine."
    )
    print(json.dumps(measure(**vars(parser.parse_args()))))
