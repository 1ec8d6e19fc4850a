from pathlib import Path
from typing import Annotated, Any

import typer

from perception_stitching.cli.options import Force, Json
from perception_stitching.cli.output import show, working


def command(
    old: Annotated[Path, typer.Argument(help="A policy, a dataset or a snapshot from before.")],
    new: Annotated[Path, typer.Argument(help="A snapshot of the cameras as they are now.")],
    out: Annotated[Path, typer.Option(help="The restoration file to write.")],
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Find where each camera went, and write how to redraw its old view. No replay is needed.

    When it is unsure, it writes no restoration, and the exit status is 1. It always writes a
    before-and-after picture, as OUT.png.

    Example: pes relocate policy today --out restoration
    """
    from perception_stitching.operations.relocate import relocate

    with working() as progress:
        report = relocate(old, new, out, force=force, progress=progress)
    lines = [_told(camera) for camera in report["cameras"] if not camera["doubt"]]
    lines += [f"{name}: left out, as {new} lacks it." for name in report["left_out"]]
    lines.append(report["refusal"] or f"Wrote {out}.")
    lines.append(f"{report['picture']} shows the views before and after.")
    show(report, as_json, "\n".join(lines))
    if report["refusal"]:
        raise typer.Exit(1)


def _told(camera: dict[str, Any]) -> str:
    name = camera["name"] + f" (now {camera['now']})" * (camera["now"] != camera["name"])
    if camera["method"] == "depth":
        moved = f"moved {100 * camera['moved_m']:.1f} cm and {camera['turned_deg']:.1f} degrees"
        return f"{name}: {moved}. Its old view is redrawn from depth."
    if camera["method"] == "warp":
        return f"{name}: knocked. A warp brings the work area back."
    return f"{name}: " + (
        "on the wrist, and no move was evident." if camera["mount"] == "wrist" else "in place."
    )
