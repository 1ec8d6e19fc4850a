from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.dataset_options import positions
from perception_stitching.cli.options import Force, Json, comma_list
from perception_stitching.cli.output import show, working
from perception_stitching.cli.sim_options import Cameras, Workers


def command(
    dataset: Annotated[Path, typer.Argument(help="The simulated or imported dataset to replay.")],
    cameras: Cameras,
    out: Annotated[Path, typer.Option(help="The dataset folder to write.")],
    episodes: Annotated[
        int | None, typer.Option(min=1, help="Replay only the first so many.", show_default="all")
    ] = None,
    only: Annotated[
        str | None, typer.Option(help="Replay only these positions, counted from 0: 3,10-19.")
    ] = None,
    anchors: Annotated[
        Path | None, typer.Option(help="An anchor set, at whose frames the arm settles.")
    ] = None,
    workers: Workers = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Replay demonstrations in simulation under other cameras.

    Example: pes replay data/lift --cameras sideview,agentview+orbit50 --out data/lift-moved
    """
    from perception_stitching.operations.replay import replay

    with working() as progress:
        report = replay(
            dataset,
            out,
            cameras=comma_list(cameras),
            episodes=episodes,
            only=None if only is None else positions(only),
            anchors=anchors,
            workers=workers,
            force=force,
            progress=progress,
        )
    lines = [
        f"Wrote {report['episodes']} episodes ({report['steps']} steps) to {out}. "
        f"The largest pose error is {report['max_error_m'] * 1000:.1f} mm.",
        *(f"Episode {each['episode']} failed: {each['reason']}" for each in report["failed"]),
        *(
            f"Episode {each['episode']} is left out: {each['reason']}"
            for each in report["left_out"]
        ),
    ]
    show(report, as_json, "\n".join(lines))
