"""What the page may ask of a scenario: our own nodes' services, parameters and arguments."""

from collections.abc import Mapping
from typing import Any

from perception_stitching.console.folder import WorkFolder
from pes_models.errors import InputError, require_choice

MOVING = (
    *(f"gate/{name}" for name in ("arm", "home", "return", "jog_x", "jog_y", "jog_z")),
    *("replay/confirm", "replay/point", "policy/confirm", "policy/success"),
)
"""A press of one of these may move the arm, so it does not outlive a change of the gate."""
SERVICES = (
    *MOVING,
    *("gate/disarm", "recorder/start", "recorder/save", "recorder/discard", "policy/failure"),
    *("replay/start", "replay/cancel", "replay/reject", "anchor_builder/build"),
    *(f"camera_monitor/{name}" for name in ("accept", "reject", "relocate")),
)
_REPLAY_TEXTS = ("source", "out", "only", "anchors", "guide_camera")
PARAMETERS: dict[str, dict[str, type]] = {
    "policy": {"policy": str, "encoder": str},
    "replay": {**dict.fromkeys(_REPLAY_TEXTS, str), "episodes": int},
    "anchor_builder": {"datasets": list, "out": str, "count": int, "seed": int, "force": bool},
    "sim_bridge": {"views": str},
}
PATHS = ("policy", "policies", "source", "out", "anchors", "restoration", "snapshot")
"""The parameters and arguments that name a path, apart from `rig`, `encoder` and `datasets`."""


def parameters(folder: WorkFolder, node: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """A node's live parameters, with names in the folder turned into paths."""
    kinds = PARAMETERS[require_choice("node", node, PARAMETERS)]
    for name, value in values.items():
        kind = kinds[require_choice("parameter", name, kinds)]
        too_large = isinstance(value, int) and abs(value) >= 2**31
        if type(value) is not kind or value == [] or too_large:
            raise InputError(f"The parameter '{name}' takes a {kind.__name__}.")
    return {name: located(folder, name, value) for name, value in values.items()}


def located(folder: WorkFolder, name: str, value: Any) -> Any:
    """The value of a parameter or an argument, with each path made whole. It must be inside."""
    if name == "datasets":
        return [str(folder.path(str(one))) for one in value]
    if name == "encoder":
        policy, _, slot = value.rpartition(":")
        return f"{folder.path(policy)}:{slot}"
    return str(folder.path(str(value))) if name in PATHS and value != "" else value
