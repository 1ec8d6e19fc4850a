from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.options import Json, comma_list
from perception_stitching.cli.output import show, working


def command(
    policy: Annotated[Path, typer.Argument(help="The policy to judge.")],
    dataset: Annotated[Path, typer.Argument(help="Episodes under the cameras as they are now.")],
    cameras: Annotated[
        str | None,
        typer.Option(help="The camera for each slot: A,B. Default: the policy's own."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Judge a policy before the arm moves: ok, doubtful or bad.

    It compares the policy's actions with the demonstrated ones, on episodes that it was not
    fitted on. The exit status is 0 whatever the verdict.

    Example: pes check repaired replayed
    """
    from perception_stitching.operations.check import check

    with working() as progress:
        names = None if cameras is None else comma_list(cameras)
        report = check(policy, dataset, cameras=names, progress=progress)
    figures = (
        "On {episodes} episodes, {held_out_episodes} of them held out: action error "
        "{action_error:.4f}, motion error {motion_error:.2f} (ok up to {ok_motion_error:.2f}), "
        "gripper error {gripper_error:.1%}."
    )
    lines = [f"Verdict: {report['verdict']}.", *report["reasons"], figures.format(**report)]
    if report["agreement"] is not None:
        lines.append(f"Agreement between the encoders: {report['agreement']:.2f}.")
    blinding = "Blinding slot {slot} ({camera}) changes the motion error by {importance:+.2f}."
    lines += [blinding.format(**slot) for slot in report["slots"]]
    if report["not_kept"]:
        lines.append(f"The camera monitor will not know this verdict. {report['not_kept']}")
    show(report, as_json, "\n".join(lines))
