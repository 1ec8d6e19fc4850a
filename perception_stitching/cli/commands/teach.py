from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.options import Force, Json
from perception_stitching.cli.output import show
from perception_stitching.cli.robot_options import Namespace, RigName, ask


def command(
    rig: RigName,
    out: Annotated[
        Path | None, typer.Option(help="Write a copy, and leave RIG alone. A shipped rig needs it.")
    ] = None,
    namespace: Namespace = "",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Guide the arm by hand, to write the workspace and the home pose into the rig file.

    It needs only the arm's driver, and commands nothing.

    Example: pes teach ur_servo --out my_rig.yaml
    """
    from perception_stitching.operations.teach import teach

    report = teach(rig, out, namespace=namespace, force=force, ask=ask)
    box, path = report["workspace"], report["path"]
    show(
        report,
        as_json,
        f"Wrote {path}. The workspace runs from {box['min_m']} to {box['max_m']} m, and home is at "
        f"{report['home']['position_m']} m.\nNext, start a scenario and run `pes jog {path}`.",
    )
