from pathlib import Path
from typing import Annotated, Any

import typer

from perception_stitching.cli.options import Force, Json, Seed, comma_list
from perception_stitching.cli.output import show, working
from perception_stitching.cli.robot_options import Namespace
from perception_stitching.cli.sim_options import RenderQuality


def command(
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    rig: Annotated[str | None, typer.Option(help="The rig whose cameras to look through.")] = None,
    namespace: Namespace = "",
    task: Annotated[str | None, typer.Option(help="A simulated task, in place of a rig.")] = None,
    cameras: Annotated[
        str | None, typer.Option(help="With --task: the sim cameras, in slot order.")
    ] = None,
    robot: Annotated[str, typer.Option(help="With --task: Panda or UR5e.")] = "Panda",
    render_quality: RenderQuality = "fast",
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Store what the cameras see now, with their depth and intrinsics, for `pes relocate`.

    It moves nothing. Take each snapshot with the arm at home.

    Example: pes snapshot --rig rig.yaml --out monday
    """
    from perception_stitching.operations.snapshot import snapshot

    with working() as progress:
        report = snapshot(
            out,
            rig=rig,
            namespace=namespace,
            task=task,
            cameras=None if cameras is None else comma_list(cameras),
            robot=robot,
            render_quality=render_quality,
            seed=seed,
            force=force,
            progress=progress,
        )
    show(report, as_json, "\n".join([f"Wrote {out}.", *map(_told, report["cameras"])]))


def _told(camera: dict[str, Any]) -> str:
    title = "{name}: {width}x{height}".format(**camera)
    if camera["mount"] == "wrist":
        return f"{title}, on the wrist, so its view is never restored."
    if camera["depth_share"] is None:
        return f"{title}, without depth, so only a knock can be repaired."
    return f"{title}, with depth for {camera['depth_share']:.0%} of its pixels."
