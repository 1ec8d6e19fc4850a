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
    sim: Annotated[
        bool, typer.Option("--sim", help="Rehearse it, beside `pes up sim rig:=RIG`.")
    ] = False,
    namespace: Namespace = "",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Guide the arm by hand, to write the workspace and the home pose into the rig file.

    It needs only the arm's driver, and commands nothing.

    Example: pes teach ur_servo --out my_rig.yaml
    """
    from perception_stitching.operations.teach import teach

    report = teach(rig, out, sim=sim, namespace=namespace, force=force, ask=ask)
    box, path = report["workspace"], report["path"]
    written = f"Wrote {path}." if path else "Wrote nothing."
    next_step = (
        "That holds only in rehearsal. Teach the real arm without --sim."
        if sim
        else f"Next, start a scenario and run `pes jog {path}`."
    )
    show(
        report,
        as_json,
        f"{written} The workspace runs from {box['min_m']} to {box['max_m']} m, and home is at "
        f"{report['home']['position_m']} m.\n{next_step}",
    )
