import signal
import sys
from typing import Annotated

import typer

from perception_stitching.cli.robot_options import named_values


def command(
    scenario: Annotated[str, typer.Argument(help="sim, record, replay or deploy.")],
    arguments: Annotated[list[str] | None, typer.Argument(help="name:=value pairs.")] = None,
    show_args: Annotated[bool, typer.Option("--show-args", help="List its arguments.")] = False,
) -> None:
    """Start a scenario and its console, as `ros2 launch` does. Ctrl-C stops all, the gate first.

    Example: pes up sim policy:=runs/demo/stitched arm:=true
    """
    from pes_models.errors import require_choice
    from pes_ros.bringup.description import console_command
    from pes_ros.bringup.scenarios import SCENARIOS, plan
    from pes_ros.bringup.supervisor import Graph, beside, require_ros

    if show_args:
        kind, _ = SCENARIOS[require_choice("scenario", scenario, SCENARIOS)]
        for name, field in kind.model_fields.items():
            default = "(needed)" if field.is_required() else field.default
            print(f"{name}:={default}\n    {field.description}")
        return
    values = named_values(arguments or [])
    nodes, console = plan(scenario, values), console_command(scenario, values)
    require_ros()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _leave)
    with beside(console), Graph(nodes) as graph:
        name, status = graph.wait()
    if status not in (0, 2):
        print(f"The node '{name}' ended with status {status}, so all stopped.", file=sys.stderr)
    sys.exit(status if status >= 0 else 1)


def _leave(*_: object) -> None:
    """A second Ctrl-C must not cut the stopping short."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    sys.exit(0)
