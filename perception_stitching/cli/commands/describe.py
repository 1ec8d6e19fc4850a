from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.options import Force, Json
from perception_stitching.cli.output import show


def command(
    checkpoint: Annotated[Path, typer.Argument(help="A LeRobot checkpoint, or a training run.")],
    out: Annotated[Path, typer.Option(help="The folder in which to write policy.yaml.")],
    dataset: Annotated[
        Path | None, typer.Option(help="The LeRobot dataset of its training, if that has moved.")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="Its server's port.")] = 8000,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Describe a LeRobot checkpoint, so that `pes eval` and the deploy scenario can run it.

    Example: pes describe outputs/train/act --out act
    """
    from perception_stitching.operations.describe import describe

    report = describe(checkpoint, out, dataset=dataset, port=port, force=force)
    lines = [f"Wrote {out / 'policy.yaml'}."]
    if not report["complete"]:
        why = "did not come from `pes export`" if report["dataset"] else "was not found (--dataset)"
        lines.append(f"Its training data {why}, so complete it where it says FILL IN.")
    lines += [
        "In LeRobot's environment, run `pip install msgpack websockets`, and start the server:",
        f"  {report['serve']}",
        "With the cameras as they were in training, take the camera monitor's snapshot:",
        f"  {report['snapshot']}",
    ]
    show(report, as_json, "\n".join(lines))
