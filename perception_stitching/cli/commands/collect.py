from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.options import Force, Json, Seed, comma_list
from perception_stitching.cli.output import show, working
from perception_stitching.cli.sim_options import Cameras, RenderQuality, Workers


def command(
    out: Annotated[Path, typer.Option(help="The dataset folder to write.")],
    task: Annotated[str, typer.Option(help="lift, stack, push, can, door or square.")] = "lift",
    cameras: Cameras = "frontview,agentview",
    episodes: Annotated[int, typer.Option(min=1, help="Successful episodes to keep.")] = 150,
    robot: Annotated[str, typer.Option(help="Panda, or UR5e with a Robotiq 2F-85.")] = "Panda",
    render_quality: RenderQuality = "fast",
    size: Annotated[int, typer.Option(help="The images' side, in pixels.")] = 84,
    human_like: Annotated[
        bool,
        typer.Option(
            "--human-like", help="Demonstrate late and unevenly, with pauses and in several ways."
        ),
    ] = False,
    start_from: Annotated[
        Path | None,
        typer.Option(help="Begin with a copy of this simulated dataset, and take its set-up."),
    ] = None,
    seed: Seed = 0,
    workers: Workers = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Record scripted demonstrations in simulation.

    Example: pes collect --task lift --cameras frontview,agentview --episodes 150 --out data/lift
    """
    from perception_stitching.operations.collect import collect

    with working() as progress:
        report = collect(
            out,
            task=task,
            cameras=comma_list(cameras),
            episodes=episodes,
            robot=robot,
            render_quality=render_quality,
            size=size,
            human_like=human_like,
            start_from=start_from,
            seed=seed,
            workers=workers,
            force=force,
            progress=progress,
        )
    text = f"Wrote {episodes} episodes ({report['steps']} steps) to {out}"
    after = f", after the {report['copied']} of {start_from}" if start_from else ""
    show(report, as_json, f"{text}{after}.")
