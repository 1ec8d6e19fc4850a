import warnings
from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.options import Force, Json, Seed, comma_list
from perception_stitching.cli.output import show, working
from perception_stitching.cli.sim_options import Workers
from pes_models.errors import InputError
from pes_models.evaluation.success_rate import SuccessRate


def command(
    policy: Annotated[
        Path, typer.Argument(help="A policy folder: ours, or one with a policy.yaml.")
    ],
    episodes: Annotated[int, typer.Option(min=1, help="Rollouts, each on a new placement.")] = 50,
    cameras: Annotated[
        str | None, typer.Option(help="A sim camera for each slot.", show_default="the policy's")
    ] = None,
    restore: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Redraw the old views, with a file of `pes relocate`."),
    ] = None,
    blind: Annotated[
        int | None, typer.Option(metavar="SLOT", help="A control: this slot sees nothing.")
    ] = None,
    scene: Annotated[
        str | None, typer.Option(help="Change its look: any of lighting,table,background.")
    ] = None,
    delay: Annotated[
        float, typer.Option(metavar="SECONDS", help="Simulate inference that takes this long.")
    ] = 0.0,
    video: Annotated[Path | None, typer.Option(help="Film the first ten rollouts (.mp4).")] = None,
    seed: Seed = 0,
    workers: Workers = None,
    backend: Annotated[
        str, typer.Option(help="onnx or int8, or with one worker by default: eager, cuda or auto.")
    ] = "onnx",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure a policy's success in simulation, on placements not used in training.

    Example: pes eval policies/lift --episodes 50 --cameras frontview,agentview+orbit50
    """
    from perception_stitching.operations.evaluate import evaluate
    from pes_models.files.video import VideoNotWritten

    with working() as progress, warnings.catch_warnings():
        warnings.simplefilter("ignore", VideoNotWritten)
        report = evaluate(
            policy,
            episodes=episodes,
            cameras=None if cameras is None else comma_list(cameras),
            restore=restore,
            blind=blind,
            scene=comma_list(scene) if scene else (),
            delay_s=delay,
            video=video,
            seed=seed,
            workers=workers,
            backend=backend,
            force=force,
            progress=progress,
        )
    conditions = ", ".join(report["cameras"]) + (f"; slot {blind} blind" if blind else "")
    conditions += f"; other {', '.join(report['scene'])}" if scene else ""
    conditions += "; restored" if restore else ""
    conditions += f", view lost in {report['views_lost']}" if report["views_lost"] else ""
    conditions += (
        f"; {report['delay_steps']} steps late, {report['stalls']} stalls" if delay else ""
    )
    stops = "".join(f"\nStopped in {count}: {why}." for why, count in report["stopped"].items())
    rate = SuccessRate(report["successes"], episodes)
    show(report, as_json, f"{report['task']} ({conditions}): {rate}{stops}")
    if report["video_error"]:
        raise InputError(report["video_error"])
