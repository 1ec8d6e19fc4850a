"""A scenario as JSON values, for its console, and the command that serves that."""

import json
from collections.abc import Mapping
from typing import Any

from pes_models.system import module_command
from pes_ros.bringup.network import dds_environment
from pes_ros.bringup.scenarios import plan, resolve
from pes_ros.rig.loading import load_rig
from pes_ros.rig.schema import Rig
from pes_ros.sessions.slots import framed_for


def describe(scenario: str, values: Mapping[str, object]) -> dict[str, Any]:
    """Its arguments with their defaults, its nodes, its network and the facts of its rig."""
    nodes = plan(scenario, values)
    arguments = resolve(scenario, values)[1].model_dump()
    rig, has_gate = rig_of(arguments), scenario != "restore"
    fields = {"name", "width", "height", "size", "crop", "mount"}
    return {
        "name": scenario,
        "arguments": arguments,
        "nodes": [node.name for node in nodes],
        "helpers": [node.name for node in nodes if not node.essential],
        "environment": dds_environment(rig.network),
        "task": rig.setup.task,
        # The file may be edited, or the policy moved, while the scenario runs.
        "rig_values": rig.model_dump(mode="json"),
        "has_gate": has_gate,
        "simulated": rig.simulated,
        "automatic": rig.stands_in_for_operator,
        "steerable": rig.simulated and has_gate and arguments["teleop"],
        "deadman": rig.deadman,
        "cameras": [camera.model_dump(mode="json", include=fields) for camera in rig.cameras],
        "workspace": rig.workspace and rig.workspace.model_dump(mode="json"),
        "home": rig.home and list(rig.home.position_m),
    }


def rig_of(arguments: Mapping[str, Any]) -> Rig:
    """The rig as the nodes have it, from a description's `arguments`."""
    get = arguments.get
    rig = load_rig(
        arguments["rig"],
        get("sim", False),
        arguments["cameras"].split(",") if get("cameras") else (),
        get("task"),
        get("robot"),
        unattended=bool(get("lockstep") or get("arm")),
    )
    return framed_for(arguments["policy"], rig) if get("policy") else rig


def console_command(scenario: str, values: Mapping[str, object]) -> list[str] | None:
    """The command that serves the scenario's console, unless its arguments turn that off."""
    description = describe(scenario, values)
    if not description["arguments"]["console"]:
        return None
    return module_command("perception_stitching.console", json.dumps(description))
