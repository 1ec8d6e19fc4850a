"""The restore node's rate and delay, with two cameras of 640x480 at 30 Hz, over DDS.

Run it on a quiet machine: python -m benchmarks.restore_node

The drivers repeat one simulated frame, with new noise and stamps. Each is redrawn afresh.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import yaml
from sensor_msgs.msg import Image

from pes_calibration.restore.restoration_file import RESTORATION, write_restoration
from pes_models.files.output import Output
from pes_models.system import variables_set
from pes_ros.bringup.network import dds_environment, private_network
from pes_ros.nodes.base.messages import stamp_of
from pes_sim.tasks import sim_setup
from pes_sim.world import World
from tests.support.graph.lab import Lab
from tests.support.restorations import true_restoration
from tests.support.stand_ins.rgbd_camera import rig_of_drivers

RATE_HZ, SECONDS = 30, 20


def main(folder: Path, environment: dict[str, str]) -> None:
    rig, file = folder / "rig.yaml", folder / "moved.restoration"
    rig.write_text(yaml.safe_dump(rig_of_drivers(RATE_HZ)))
    with World(sim_setup("lift", ["frontview", "agentview"])) as world:
        write_restoration(true_restoration(world), Output(file, RESTORATION))
    files, heard = {"rig": str(rig), "restoration": str(file)}, []
    with Lab(environment) as lab:
        for index in range(2):
            module = "tests.support.stand_ins.rgbd_camera"
            lab.driver(f"camera{index}", "rgbd", module, index=index, **files)
        lab.up("restore", **files)
        lab.remote.node.create_subscription(
            Image,
            "restored/agentview/image_raw",
            lambda image: heard.append((stamp_of(image), time.time())),
            2,
        )
        lab.until(lambda: len(heard) > RATE_HZ)
        heard.clear()
        lab.pass_time(SECONDS)
    stamps_s, arrivals_s = np.transpose(heard)
    usual_ms, worst_ms = 1000 * np.percentile(arrivals_s - stamps_s, (50, 99))
    print(
        f"{(len(heard) - 1) / np.ptp(stamps_s):.1f} of {RATE_HZ} frames a second. From the "
        f"source's stamp to a subscriber: median {usual_ms:.0f} ms, p99 {worst_ms:.0f} ms"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, private_network() as network:
        variables = dds_environment(network)
        with variables_set(variables):
            main(Path(scratch), variables)
