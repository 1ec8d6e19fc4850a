from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.dataset_options import warn
from perception_stitching.cli.options import Force, Json, comma_list
from perception_stitching.cli.output import show, working

_COLUMNS = {"paired": "same state", "same_phase": "same phase", "mismatched": "mismatched"}


def command(
    first: Annotated[Path, typer.Argument(help="The policy whose decoder would be kept.")],
    second: Annotated[Path, typer.Argument(help="The policy with the other encoder.")],
    dataset: Annotated[Path, typer.Argument(help="Episodes under the first policy's camera.")],
    out: Annotated[Path, typer.Option(help="The folder for the figures and pictures.")],
    slot: Annotated[int, typer.Option(help="The slot to compare, counted from 1.")],
    replays: Annotated[
        Path | None,
        typer.Argument(help="The same under the second's camera.", show_default="DATASET"),
    ] = None,
    cameras: Annotated[
        str | None, typer.Option(help="A camera for each encoder: A,B.", show_default="their own")
    ] = None,
    anchors: Annotated[
        Path | None, typer.Option(help="Their anchor file.", show_default="beside the datasets")
    ] = None,
    episodes: Annotated[int, typer.Option(min=2, help="The most episodes to use.")] = 20,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Compare two encoders on the same states: distances, PCA, keypoints and anchor images.

    Example: pes analyze policy donor demos replays --slot 2 --out analysis
    """
    from perception_stitching.operations.analyze import analyze

    with working() as progress:
        report = analyze(
            first,
            second,
            dataset,
            replays or dataset,
            out,
            slot=slot,
            cameras=comma_list(cameras) if cameras else None,
            anchors=anchors,
            episodes=episodes,
            force=force,
            progress=progress,
        )
    heading = (
        "Slot {slot}: {cameras[0]} against {cameras[1]}, {frames} frames of {episodes} episodes."
    )
    lines = [
        heading.format(**report),
        f"{'cosine / L2':12}" + "".join(f"{title:>18}" for title in _COLUMNS.values()),
    ]
    for name, row in report["distances"].items():
        cells = ("{cosine:.3f} / {l2:6.3f}".format(**row[column]) for column in _COLUMNS)
        lines.append(f"{name:12}" + "".join(f"{cell:>18}" for cell in cells))
    lines.append(f"Wrote {', '.join(report['pictures'])} and these figures to {out}.")
    show(report, as_json, "\n".join(lines))
    warn(report["warnings"])
