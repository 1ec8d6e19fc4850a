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

    Then it offers a move at top speed, measures the arm's lag, and says which limits suit it.
    It works through the gate of a running scenario. The exit status is 1 if an axis is wrong.

    Example: pes jog my_rig.yaml
    """
    from perception_stitching.operations.jog import jog

    report = jog(rig, sim=sim, namespace=namespace, ask=ask)
    lines = [*map(_line, report["axes"]), *_speed_lines(report), "The gate is disarmed."]
    show(report, as_json, "\n".join(lines))
    raise typer.Exit(0 if report["ok"] else 1)


def _speed_lines(report: dict[str, Any]) -> list[str]:
    if (speed := report["speed"]) is None:
        unmeasured = "The speed was not measured. That takes a yes, and 8 cm of free workspace."
        return [unmeasured] if report["ok"] else []
    verdict = (
        "It keeps up with the rig's limits."
        if speed["keeps_up"]
        else "It is too slow for the rig's limits, so the gate would stop it for contact. Use the "
        "controller settings in launch/controllers, or else these lower limits."
    )
    return [
        f"The arm trails by {speed['delay_s'] * 1000:.0f} ms, and reached "
        f"{speed['top_speed_m_s']:.2f} m/s and {speed['top_turn_rad_s']:.2f} rad/s. {verdict}",
        "Set in the rig file:",
        *(
            f"  {section}.{key}: {value:g}"
            for section, values in speed["rig"].items()
            for key, value in values.items()
        ),
    ]


def _line(axis: dict[str, Any]) -> str:
    shift = ", ".join(f"{m * 100:+.1f}" for m in axis["measured_m"])
    verdict = {
        True: "as expected",
        False: "but you saw another way. Check arm.base_frame and arm.base_from_pose_frame",
        None: "not 2 cm along that axis. Check that the controller is active and stiff enough, "
        "that dry_run is off, and arm.base_from_pose_frame",
    }[axis["seen"]]
    return f"+{axis['axis']}: measured ({shift}) cm, {verdict}."
