"""Rigs for the stand-in robot."""

import yaml

from pes_ros.rig.schema import Rig

# Tests that are not about a watchdog must not trip one when the machine is busy.
PATIENT = {
    "camera_s": 3,
    "state_s": 3,
    "gripper_s": 3,
    "source_s": 4,
    "deadman_s": 3,
    "action_age_s": 1.4,
    "clock_skew_s": 1.5,
}
# The contact check is one too: at full speed, an arm's process that stalls for 0.12 s trips it.
PATIENT_LIMITS = {"max_lead_m": 1.0, "max_lead_rad": 3.0}
# Off loopback, a rig can be no more patient than this.
_HARDWARE_TIMEOUTS = {"state_s": 1, "deadman_s": 1, "action_age_s": 1}
_HARDWARE_LIMITS = {"max_lead_m": 0.3, "max_lead_rad": 1.5}
CAMERA = {"width": 64, "height": 48, "size": 32}
STAND_IN = {
    "task": "reach",
    "cameras": [
        {"name": "front", "topic": "front/image_raw", **CAMERA},
        {"name": "side", "topic": "side/image_raw", **CAMERA},
    ],
    "deadman": False,
    "workspace": {"min_m": [0.2, -0.3, 0.05], "max_m": [0.7, 0.3, 0.5]},
    "home": {"position_m": [0.4, 0.0, 0.3], "quaternion_xyzw": [1, 0, 0, 0]},
    "network": {"discovery": "loopback"},
}


def make_rig(**changes):
    return Rig.model_validate(STAND_IN | changes)


def write_rig(folder, **changes):
    """With patient timeouts and limits, unless `timeouts={}` or `limits={}` asks for defaults."""
    path = folder / "rig.yaml"
    patient = {"timeouts": PATIENT, "limits": PATIENT_LIMITS}
    if (STAND_IN | changes)["network"].get("discovery") != "loopback":
        patient = {"timeouts": PATIENT | _HARDWARE_TIMEOUTS, "limits": _HARDWARE_LIMITS}
    path.write_text(yaml.safe_dump(STAND_IN | patient | changes))
    return path
