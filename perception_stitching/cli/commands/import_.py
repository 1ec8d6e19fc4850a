import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from perception_stitching.cli.options import Force, Json, comma_list
from perception_stitching.cli.output import show, working
from pes_models.errors import InputError


def _open_question(help: str, metavar: str, *flag: str) -> Any:
    panel = "Where the file does not say (the message names those that you need)"
    return typer.Option(*flag, help=help, metavar=metavar, rich_help_panel=panel)


def command(
    file: Annotated[
        Path,
        typer.Argument(help="A robomimic or robosuite HDF5 file, a LeRobot folder, or ROS 2 bags."),
    ],
    out: Annotated[Path, typer.Option(help="The dataset folder to write.")],
    cameras: Annotated[
        str | None,
        typer.Option(
            help="The cameras in slot order: the file's, or sim cameras to draw its states from.",
            show_default="the file's, or frontview,agentview",
        ),
    ] = None,
    size: Annotated[
        int | None, typer.Option(help="The stored images' side, in pixels.", show_default="84")
    ] = None,
    task: Annotated[str | None, typer.Option(help="A name for the task.")] = None,
    rig: Annotated[str | None, typer.Option(help="For bags: the rig that has the topics.")] = None,
    render: Annotated[
        bool, typer.Option("--render", help="Draw the states, even if the file has images.")
    ] = False,
    actions: Annotated[
        str | None,
        _open_question(
            "delta (changes from -1 to 1), metric (in metres and radians), absolute (target "
            "poses), or motion (ignore them, and label the measured motion).",
            "KIND",
        ),
    ] = None,
    action_scale: Annotated[
        str | None, _open_question("What an action of 1 means.", "M,RAD")
    ] = None,
    reference: Annotated[
        str | None, _open_question("The pose that an action is added to.", "measured|target")
    ] = None,
    rate: Annotated[float | None, _open_question("Steps in a second.", "HZ")] = None,
    state: Annotated[
        str | None,
        _open_question("The columns of the position, rotation and opening.", "KEY[0:7],KEY"),
    ] = None,
    rotation: Annotated[
        str | None,
        _open_question(
            "xyzw, wxyz, rotvec, rpy, rpy_deg, rot6d, rot6d_rows or another of docs/data.md. "
            "Two, if the actions differ.",
            "FORM",
        ),
    ] = None,
    opening: Annotated[
        str | None, _open_question("Turns the measured opening into metres.", "SCALE,OFFSET")
    ] = None,
    gripper: Annotated[
        str | None, _open_question("The commands that open and close.", "OPENS,CLOSES")
    ] = None,
    full_frames: Annotated[
        bool, typer.Option(help="Also keep the whole frames, for another crop or size later.")
    ] = True,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Make a dataset from another tool's recordings. The format is told from the contents.

    Example: pes import demo.hdf5 --cameras frontview,agentview --out data/imported
    """
    from perception_stitching.operations.import_dataset import SkippedEpisodes, import_dataset

    with working() as progress, warnings.catch_warnings():
        warnings.simplefilter("ignore", SkippedEpisodes)
        report = import_dataset(
            file,
            out,
            cameras=None if cameras is None else comma_list(cameras),
            size=size,
            task=task,
            rig=rig,
            render=render,
            rate_hz=rate,
            actions=actions,
            action_scale=_numbers("--action-scale", action_scale),
            reference=reference,
            state=None if state is None else comma_list(state),
            rotation=rotation,
            opening=_numbers("--opening", opening),
            gripper=_numbers("--gripper", gripper),
            full_frames=full_frames,
            force=force,
            progress=progress,
        )
    for fault in report["skipped"]:
        print(f"Left out: {fault['message']}", file=sys.stderr)
    for note in report["notes"]:
        print(f"Note: {note}", file=sys.stderr)
    counts = [f"{report['steps']} steps"]
    for key, what in (("successes", "successful"), ("held_out", "held out")):
        counts += [f"{report[key]} {what}"] if report[key] else []
    text = (
        f"Wrote {report['episodes']} episodes ({', '.join(counts)}) to {out}. "
        f"Cameras: {', '.join(report['cameras'])}."
    )
    if report["skipped"]:
        text += f" Left out {len(report['skipped'])} damaged."
    show(report, as_json, text)


def _numbers(flag: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(item) for item in comma_list(text)]
    except ValueError:
        raise InputError(f"{flag} takes two numbers and a comma, not '{text}'.") from None
