from typing import Annotated

import typer

from perception_stitching.cli.options import Json
from perception_stitching.cli.output import show
from perception_stitching.cli.robot_options import Namespace, RigToJoin, named_values


def command(
    node: Annotated[str, typer.Argument(help="Such as policy or replay.")],
    values: Annotated[list[str], typer.Argument(help="name:=value pairs.")],
    rig: RigToJoin = None,
    namespace: Namespace = "",
    as_json: Json = False,
) -> None:
    """Set parameters of a running node, as `ros2 param set` does.

    The node reads a path from the folder in which its scenario was started. A new policy or encoder
    is swapped in after the present trial, and the scenario's log says whether it could be loaded.

    Example: pes set policy policy:=runs/adapted --rig my_rig.yaml
    """
    from perception_stitching.operations.set_parameters import set_parameters

    report = set_parameters(node, named_values(values), rig=rig, namespace=namespace)
    lines = [f"Set {name} of {report['node']} to {one}" for name, one in report["values"].items()]
    show(report, as_json, "\n".join(lines))
