from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import typer

from perception_stitching.cli.options import Json, comma_list
from perception_stitching.cli.output import show, working

_RUNS_TOLD = 8


def command(
    reference: Annotated[Path, typer.Argument(help="A policy, or the earlier dataset.")],
    dataset: Annotated[Path, typer.Argument(help="The episodes to compare with it.")],
    cameras: Annotated[
        str | None,
        typer.Option(help="The dataset's camera for each of the reference's. Default: by name."),
    ] = None,
    wrist: Annotated[
        str | None,
        typer.Option(help="All cameras on the arm: A,B, or '' for none. Default: by the pictures."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Tell whether a camera has moved, or is covered, swapped, frozen or badly exposed.

    This is the live camera monitor, run over recorded episodes. The exit status is 0 whatever it
    finds.

    Example: pes monitor monday tuesday
    """
    from perception_stitching.operations.monitor import monitor

    with working() as progress:
        report = monitor(
            reference,
            dataset,
            cameras=None if cameras is None else comma_list(cameras),
            wrist=None if wrist is None else [*filter(None, comma_list(wrist))],
            progress=progress,
        )
    lines = [line for camera in report["cameras"] for line in _told(camera, report["episodes"])]
    lines += [f"{name}: not compared, as {dataset} lacks it." for name in report["left_out"]]
    show(report, as_json, "\n".join(lines))


def _told(camera: dict[str, Any], episodes: int) -> Iterator[str]:
    title = "{name} ({mount}):".format(**camera)
    if camera["fault"]:
        yield f"{title} a fault in {len(camera['episodes'])} of {episodes} episodes."
        runs = [*_runs(camera["episodes"])]
        yield from runs[:_RUNS_TOLD]
        if len(runs) > _RUNS_TOLD:
            yield "  Add --json for the rest."
    elif not camera["has_edges"]:
        yield f"{title} no fault, but it has too few steady edges for a move to show."
    elif camera["compared_episodes"] < episodes:
        yield (
            f"{title} no fault. A move would show only where the reference's episodes began, and "
            f"could be ruled out in {camera['compared_episodes']} of {episodes} episodes."
        )
    else:
        yield f"{title} in place."


def _runs(faulty: list[dict[str, Any]]) -> Iterator[str]:
    """A line for each run of consecutive episodes with one fault."""
    runs = groupby(enumerate(faulty), lambda one: (one[1]["episode"] - one[0], one[1]["fault"]))
    for (_, fault), numbered in runs:
        first, *rest = run = [episode for _, episode in numbered]
        shifts = sorted({round(one["shift_px"]) for one in run if one["shift_px"]})
        if shifts:
            fault += f" by {shifts[0]}" + f" to {shifts[-1]}" * (len(shifts) > 1) + " pixels"
        if first["other"]:
            fault += f" with {first['other']}"
        last = f" to {rest[-1]['episode']}" if rest else ""
        yield f"  Episode{'s' * bool(rest)} {first['episode']}{last}: {fault}."
