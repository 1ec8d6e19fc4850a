from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.options import Force, Json, Seed, comma_list
from perception_stitching.cli.output import show, working


def command(
    policy: Annotated[Path, typer.Argument(help="The policy as it was trained.")],
    dataset: Annotated[Path, typer.Argument(help="Its demonstrations, under the old cameras.")],
    replays: Annotated[
        Path | None, typer.Argument(help="Some of them, replayed under the new cameras.")
    ] = None,
    slot: Annotated[
        list[int] | None, typer.Option(help="A slot whose camera changed, from 1. Repeatable.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The policy folder to write.")] = None,
    cameras: Annotated[
        str | None,
        typer.Option(help="The new camera for each --slot: A,B. Default: by position in REPLAYS."),
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(help="Fit on only so many replays, or suggest so many.")
    ] = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Fit a new encoder for a changed camera from a few replayed episodes.

    The decoder and the other slots stay as they are. Without REPLAYS and --out, it only suggests
    which episodes to replay.

    Example: pes adapt policy demos replayed --slot 2 --out repaired
    """
    from perception_stitching.operations.adapt import adapt

    with working() as progress:
        report = adapt(
            policy,
            dataset,
            replays,
            out,
            slots=slot or (),
            cameras=None if cameras is None else comma_list(cameras),
            episodes=episodes,
            seed=seed,
            force=force,
            progress=progress,
        )
    lines, suggested = [], ",".join(map(str, report["suggested"]))
    if out:
        frames = "held-out" if report["held_out_episodes"] else "fitted"
        lines += [
            f"Wrote {out}, with the cameras {', '.join(report['cameras'])}, from "
            f"{report['episodes']} episodes. Frames dropped for their replay error: "
            f"{report['dropped_frames']}.",
            f"Action error on {frames} episodes: {report['action_error']:.4f}. "
            f"Before the camera changed: {report['original_action_error']:.4f}.",
        ]
    if suggested:
        lead = "For `pes check`, or for a better fit, replay next" if out else "Replay"
        lines.append(f"{lead} (`pes replay --only`, or `only:=` on a robot): {suggested}")
    show(report, as_json, "\n".join(lines))
