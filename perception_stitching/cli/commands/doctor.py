import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from perception_stitching.cli.options import Force, Json
from perception_stitching.cli.output import show, working


def command(
    rig: Annotated[str, typer.Argument(help="A rig file, or the name of a shipped rig.")],
    offline: Annotated[bool, typer.Option("--offline", help="Check only the files.")] = False,
    sim: Annotated[
        bool, typer.Option("--sim", help="Rehearse it, beside `pes up sim rig:=RIG`.")
    ] = False,
    policy: Annotated[Path | None, typer.Option(help="A policy that must fit the rig.")] = None,
    picture: Annotated[Path | None, typer.Option(help="A PNG of what the policy sees.")] = None,
    namespace: Annotated[str, typer.Option(help="The namespace that the nodes run in.")] = "",
    seconds: Annotated[float, typer.Option(help="How long to listen.")] = 3.0,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Check a rig file, then its live cameras, topics and rates, and say how to fix each fault.

    It never moves the arm. The exit status is 1 if it finds a fault.

    Example: pes doctor my_rig.yaml --picture view.png
    """
    from perception_stitching.operations.doctor import doctor

    with working() as progress:
        report = doctor(
            rig,
            offline=offline,
            sim=sim,
            policy=policy,
            picture=picture,
            namespace=namespace,
            seconds=seconds,
            force=force,
            progress=progress,
        )
    show(report, as_json, _text(report))
    sys.exit(0 if report["ok"] else 1)


def _text(report: dict[str, Any]) -> str:
    lines = []
    for finding in report["findings"]:
        lines.append("{level:8}{subject}: {message}".format(**finding))
        if finding["fix"]:
            lines.append(f"{'':8}Fix: {finding['fix'].rstrip('.')}.")
    if report["picture"]:
        lines.append(f"Wrote {report['picture']}.")
    faults = sum(finding["level"] == "fault" for finding in report["findings"])
    return "\n".join([*lines, f"Faults: {faults}." if faults else "No faults."])
