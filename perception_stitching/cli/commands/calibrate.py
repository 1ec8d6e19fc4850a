from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from perception_stitching.cli.options import Force, Json
from perception_stitching.cli.output import show, working

command = typer.Typer(
    help="Measure a camera's lens, place and latency. Nothing here moves the arm.\n\n"
    "Example: pes calibrate board --out board.pdf",
    no_args_is_help=True,
)

# The same as pes_calibration.board.pattern.DEFAULT_BOARD, whose module would load OpenCV.
DEFAULT_BOARD = "charuco:10x7:25"
Board = Annotated[
    str, typer.Option(help="charuco or chessboard, its squares, and their side in mm.")
]
Rig = Annotated[str | None, typer.Option(help="The rig file. Without a folder, watch it live.")]
Camera = Annotated[str | None, typer.Option(help="The camera's name in the rig.")]
Views = Annotated[int, typer.Option(help="How many views to take live.")]
Save = Annotated[Path | None, typer.Option(help="Keep the live views in this folder.")]


@command.command("board")
def print_board(
    out: Annotated[Path, typer.Option(help="The PDF, SVG or PNG file to write.")],
    board: Board = DEFAULT_BOARD,
    paper: Annotated[str, typer.Option(help="a4, letter or a3.")] = "a4",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a board to print at true scale.

    Example: pes calibrate board --paper letter --out board.pdf
    """
    from perception_stitching.operations.calibrate_board import calibrate_board

    report = calibrate_board(out, board=board, paper=paper, force=force)
    text = (
        "Wrote {board} to {path}. Print it at 100%, check its ruler, and glue it to a flat plate."
    )
    show(report, as_json, text.format(**report))


@command.command()
def intrinsics(
    out: Annotated[Path, typer.Option(help="The CameraInfo YAML file to write.")],
    folder: Annotated[Path | None, typer.Argument(help="Images of the board.")] = None,
    rig: Rig = None,
    camera: Camera = None,
    topic: Annotated[str | None, typer.Option(help="An image topic, in place of a rig.")] = None,
    board: Board = DEFAULT_BOARD,
    model: Annotated[
        str, typer.Option(help="plumb_bob, rational_polynomial or equidistant (fisheye).")
    ] = "plumb_bob",
    views: Views = 20,
    save: Save = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure focal length and distortion, from a folder of images or live.

    Show the board near and far, in every corner and tilted. Live, hold it still for each view.

    Example: pes calibrate intrinsics --rig rig.yaml --camera side --out side.yaml
    """
    from perception_stitching.operations.calibrate_intrinsics import calibrate_intrinsics

    with working() as progress:
        report = calibrate_intrinsics(
            out,
            folder=folder,
            rig=rig,
            camera=camera,
            topic=topic,
            board=board,
            model=model,
            views=views,
            save=save,
            force=force,
            progress=progress,
        )
    text = (
        "Focal length {focal_px[0]:.1f} x {focal_px[1]:.1f} px (standard error {focal_error:.2%}), "
        "centre ({principal_point_px[0]:.1f}, {principal_point_px[1]:.1f}) in {width}x{height}."
    )
    show(report, as_json, _with_notes(text, report))


@command.command("hand-eye")
def hand_eye(
    out: Annotated[Path, typer.Option(help="The YAML file to write.")],
    mount: Annotated[
        str, typer.Option(help="wrist: the board lies still. fixed: the tool carries the board.")
    ],
    folder: Annotated[Path | None, typer.Argument(help="Images, with poses.yaml.")] = None,
    rig: Rig = None,
    camera: Camera = None,
    intrinsics: Annotated[
        Path | None, typer.Option(help="By default the rig's file, or else the driver's values.")
    ] = None,
    board: Board = DEFAULT_BOARD,
    views: Views = 15,
    save: Save = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure where a camera is, from a folder or live while you guide the arm.

    Turn the tool about all three axes. Live, rest for a second in each pose.

    Example: pes calibrate hand-eye --rig rig.yaml --camera side --mount fixed --out side_pose.yaml
    """
    from perception_stitching.operations.calibrate_hand_eye import calibrate_hand_eye

    with working() as progress:
        report = calibrate_hand_eye(
            out,
            mount=mount,
            folder=folder,
            rig=rig,
            camera=camera,
            intrinsics=intrinsics,
            board=board,
            views=views,
            save=save,
            force=force,
            progress=progress,
        )
    text = (
        "The camera's optical frame in '{parent_frame}':\n"
        "  position_m: {position_m} (standard error {position_error_m:.4f})\n"
        "  quaternion_xyzw: {quaternion_xyzw} (standard error {rotation_error_deg:.2f} degrees)"
    )
    show(report, as_json, _with_notes(text, report))


@command.command()
def latency(
    dataset: Annotated[Path | None, typer.Argument(help="Recorded episodes.")] = None,
    rig: Annotated[
        str | None, typer.Option(help="The rig that recorded the dataset, or the one to watch.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="How long to watch.")] = 20.0,
    as_json: Json = False,
) -> None:
    """Measure the cameras' latency and the arm's delay, and print the rig lines to set.

    Live, teleoperate briskly back and forth with uneven pauses. It needs no board.

    Example: pes calibrate latency --rig rig.yaml
    """
    from perception_stitching.operations.calibrate_latency import calibrate_latency

    with working() as progress:
        report = calibrate_latency(dataset, rig=rig, seconds=seconds, progress=progress)
    lines = [
        f"Camera '{name}': {_ms(camera['latency_s'], camera['error_s'])}"
        for name, camera in report["cameras"].items()
    ]
    if arm := report["command"]:
        lines.append(f"The arm trails its commands by {_ms(arm['delay_s'], arm['error_s'])}")
    lines += [*report["warnings"], "Set these in the rig:", report["rig_lines"].rstrip()]
    show(report, as_json, "\n".join(lines))


def _ms(value_s: float, error_s: float) -> str:
    return f"{1000 * value_s:.0f} ms (standard error {1000 * error_s:.1f} ms)"


def _with_notes(text: str, report: Mapping[str, Any]) -> str:
    text += "\nWrote {path}, from {views} views that fit to {error_px:.2f} px."
    lines = [text.format(**report)]
    for key, label in (("without_board", "No board in"), ("outliers", "Left out as outliers:")):
        if report[key]:
            lines.append(f"{label} {', '.join(report[key])}.")
    return "\n".join([*lines, *report["warnings"]])
