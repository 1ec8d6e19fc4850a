from typing import Annotated

import typer

from perception_stitching.cli.options import Json
from perception_stitching.cli.output import show
from perception_stitching.cli.robot_options import Namespace, RigToJoin


def command(
    service: Annotated[str, typer.Argument(help="Such as gate/arm, gate/stop or policy/confirm.")],
    rig: RigToJoin = None,
    namespace: Namespace = "",
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds to wait for the answer.")] = 60.0,
    as_json: Json = False,
) -> None:
    """Call a service of a running scenario, as `ros2 service call` does.

    It takes a second or two to start, so it is no emergency stop.

    Example: pes call gate/arm --rig my_rig.yaml
    """
    from perception_stitching.operations.call import call

    report = call(service, rig=rig, namespace=namespace, timeout_s=timeout)
    show(report, as_json, report["message"])
