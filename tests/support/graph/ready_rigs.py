"""The shipped hardware rigs, as a user would have them after teaching."""

import yaml

from pes_ros.bringup.scenarios import plan
from pes_ros.bringup.supervisor import Graph
from pes_ros.rig.loading import rig_path
from tests.support.graph.rigs import PATIENT, STAND_IN

READY_RIGS = ("ur_servo", "ur_fzi", "franka_crisp")


def copy_rig(name, folder, taught=True, **changes):
    """On the loopback network, with patient timeouts and no dead-man."""
    keys = ("network", "deadman", *(("workspace", "home") if taught else ()))
    values = yaml.safe_load(rig_path(name).read_text()) | {key: STAND_IN[key] for key in keys}
    path = folder / f"{name}.yaml"
    path.write_text(yaml.safe_dump(values | {"timeouts": PATIENT} | changes))
    return path


def start_gate(lab, rig, **arguments):
    """The gate of the record scenario, without its other nodes."""
    gate = plan("record", {"rig": str(rig), "out": "unused", **arguments})[0]
    return lab.enter_context(Graph([gate]))
