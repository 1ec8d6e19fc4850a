"""Prints a scenario as JSON. `launching` runs it as a module, with SCENARIO [VALUES].

With VALUES, a JSON object, it gives the nodes and the console's command. Without, the arguments.
"""

import json
import sys
from dataclasses import asdict
from typing import Any

from pes_models.errors import InputError
from pes_ros.bringup.description import console_command
from pes_ros.bringup.scenarios import SCENARIOS, plan


def arguments(scenario: str) -> list[dict[str, Any]]:
    """A scenario's arguments, as `DeclareLaunchArgument` takes them."""
    return [
        {
            "name": name,
            "default_value": None if field.is_required() else _as_text(field.default),
            "description": field.description,
        }
        for name, field in SCENARIOS[scenario][0].model_fields.items()
    ]


def main(scenario: str, values: str | None = None) -> None:
    try:
        answer = _processes(scenario, json.loads(values)) if values else arguments(scenario)
    except (InputError, OSError) as error:
        sys.exit(str(error))
    print(json.dumps(answer))


def _processes(scenario: str, values: dict[str, Any]) -> dict[str, Any]:
    nodes = [asdict(node) for node in plan(scenario, values)]
    return {"nodes": nodes, "console": console_command(scenario, values)}


def _as_text(default: object) -> str:
    return str(default).lower() if isinstance(default, bool) else str(default)


if __name__ == "__main__":
    main(*sys.argv[1:])
