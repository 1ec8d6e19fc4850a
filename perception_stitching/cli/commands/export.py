from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.dataset_options import Crop, Size, crops
from perception_stitching.cli.options import Force, Json
from perception_stitching.cli.output import show, working


def command(
    source: Annotated[Path, typer.Argument(help="A dataset or policy folder.")],
    format: Annotated[
        str, typer.Option(help="For a dataset: robomimic, lerobot or mcap. For a policy: onnx.")
    ],
    out: Annotated[Path, typer.Option(help="The file or folder to write.")],
    crop: Crop = None,
    size: Size = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a dataset in another tool's format, or a policy as one ONNX file.

    Example: pes export data/lift --format lerobot --out lift_lerobot
    """
    from perception_stitching.operations.export import export

    with working() as progress:
        report = export(
            source, out, format=format, crop=crops(crop), size=size, force=force, progress=progress
        )
    if format == "onnx":
        inputs, outputs = ", ".join(report["inputs"]), ", ".join(report["outputs"])
        text = f"Wrote {out}. Inputs: {inputs}. Outputs: {outputs}."
    else:
        text = f"Wrote {report['episodes']} episodes ({report['steps']} steps) to {out}."
        if report["failed_replays"]:
            text += f" {report['failed_replays']} are failed replays: do not train on those."
        if report["assisted"]:
            marks = "only `pes import` reads" if format == "mcap" else "`intervention` marks"
            text += (
                f" {report['assisted']} are assisted trials: train only on the operator's steps, "
                f"which {marks}."
            )
    show(report, as_json, text)
