"""What the page may ask of a scenario: our own nodes' services, parameters and arguments."""

from collections.abc import Mapping
from typing import Any

from perception_stitching.console.folder import WorkFolder
from pes_models.errors import InputError, require_choice

MOVING = (
    *("gate/arm", "gate/home"),
    *(f"replay/{name}" for name in ("confirm", "point", "reject")),
    *(f"policy/{name}" for name in ("confirm", "success", "failure", "resume")),
)
"""Each may move the arm, if only home after an episode. None outlives a change of the gate."""
SERVICES = (
    *MOVING,
    *("gate/disarm", "policy/pause", "replay/start", "replay/cancel"),
    *(f"recorder/{name}" for name in ("start", "save", "discard")),
    *(f"camera_monitor/{name}" for name in ("accept", "reject", "relocate")),
)
PARAMETERS: dict[str, dict[str, type]] = {
    "policy": {"policy": str},
    "replay": {**dict.fromkeys(("source", "out", "only", "anchors"), str), "episodes": int},
    "sim_bridge": {"views": str},
}
PATHS = ("policy", "policies", "source", "out", "anchors", "restoration", "snapshot")
"""The parameters and arguments that name a path, apart from `rig`."""


def parameters(folder: WorkFolder, node: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """A node's live parameters, with names in the folder turned into paths."""
    kinds = PARAMETERS[require_choice("node", node, PARAMETERS)]
    for name, value in values.items():
        kind = kinds[require_choice("parameter", name, kinds)]
        if type(value) is not kind or (isinstance(value, int) and abs(value) >= 2**31):
            raise InputError(f"The parameter '{name}' takes a {kind.__name__}.")
    return {name: located(folder, name, value) for name, value in values.items()}


def located(folder: WorkFolder, name: str, value: Any) -> Any:
    """The value of a parameter or an argument, with a path made absolute. It must be inside."""
    if name not in PATHS or value == "":
        return value
    # That one may be the whole folder, and the console offers nothing that is found outside.
    return str((folder.path if name == "policies" else folder.whole)(str(value)))
