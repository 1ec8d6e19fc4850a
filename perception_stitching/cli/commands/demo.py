from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.options import Json, Seed
from perception_stitching.cli.output import show, working


def command(
    out: Annotated[
        Path | None, typer.Option(help="The folder for all results.", show_default="runs/demo")
    ] = None,
    seed: Seed = 0,
    episodes: Annotated[int, typer.Option(help="Demonstrations to collect and replay.")] = 100,
    trials: Annotated[int, typer.Option(help="Unseen placements for each condition.")] = 30,
    as_json: Json = False,
) -> None:
    """Move a camera in simulation, watch the policy fail, and repair it, over real ROS 2.

    A second run reuses the stages that are finished.

    Example: pes demo --out runs/demo
    """
    from perception_stitching.demo.stages import CONDITIONS
    from perception_stitching.operations.demo import demo

    with working() as progress:
        report = demo(out, seed=seed, episodes=episodes, trials=trials, progress=progress)
    lines = [f"{'Lift, unseen placements':<26}{'Successes':>10}{'Rate':>7}   95% interval"]
    for condition in CONDITIONS:
        name = condition.name
        count, (low, high) = f"{report['successes'][name]}/{trials}", report["intervals"][name]
        rate = report["success"][name]
        lines.append(f"{condition.title:<26}{count:>10}{rate:>7.0%}   {low:.0%} to {high:.0%}")
    lines += ["", *(f"{key.title()}: {report[key]}" for key in ("animation", "video", "plot"))]
    show(report, as_json, "\n".join([*lines, f"Took {report['seconds']:.0f} s."]))
