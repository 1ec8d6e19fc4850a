"""Prints a scenario as JSON. `launching` runs it as a module, with SCENARIO [VALUES].

With VALUES, a JSON object, it gives the nodes. Without, it gives the arguments.
"""

import json
import sys
from dataclasses import asdict
from typing import Any

from pes_models.errors import InputError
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
        nodes = values and [asdict(node) for node in plan(scenario, json.loads(values))]
    except (InputError, OSError) as error:
        sys.exit(str(error))
    print(json.dumps(nodes or arguments(scenario)))


def _as_text(default: object) -> str:
    return str(default).lower() if isinstance(default, bool) else str(default)


if __name__ == "__main__":
    main(*sys.argv[1:])
