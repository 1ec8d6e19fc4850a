from typing import Annotated, Any

import typer

from perception_stitching.cli.options import Json
from perception_stitching.cli.output import show
from perception_stitching.cli.robot_options import Namespace, RigName, ask


def command(
    rig: RigName,
    sim: Annotated[bool, typer.Option("--sim", help="The scenario is a rehearsal.")] = False,
    namespace: Namespace = "",
    as_json: Json = False,
) -> None:
    """Check the rig's frames: move the tool 2 cm along each axis, and say what you saw.

    It works through the gate of a running scenario. The exit status is 1 if an axis is wrong.

    Example: pes jog my_rig.yaml
    """
    from perception_stitching.operations.jog import jog

    report = jog(rig, sim=sim, namespace=namespace, ask=ask)
    show(report, as_json, "\n".join([*map(_line, report["axes"]), "The gate is disarmed."]))
    raise typer.Exit(0 if report["ok"] else 1)


def _line(axis: dict[str, Any]) -> str:
    shift = ", ".join(f"{m * 100:+.1f}" for m in axis["measured_m"])
    verdict = {
        True: "as expected",
        False: "but you saw another way. Check arm.base_frame and arm.base_from_pose_frame",
        None: "not 2 cm along that axis. Check that the controller is active and stiff enough, "
        "that dry_run is off, and arm.base_from_pose_frame",
    }[axis["seen"]]
    return f"+{axis['axis']}: measured ({shift}) cm, {verdict}."
