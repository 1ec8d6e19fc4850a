from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.options import Force, Json
from perception_stitching.cli.output import show, working


def command(
    source: Annotated[Path, typer.Argument(help="A policy folder.")],
    format: Annotated[str, typer.Option(help="The format to write: onnx.")],
    out: Annotated[Path, typer.Option(help="The file to write.")],
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a policy as one ONNX file, which computes a control step.

    Example: pes export stitched --format onnx --out stitched.onnx
    """
    from perception_stitching.operations.export import export

    with working():
        report = export(source, out, format=format, force=force)
    inputs, outputs = ", ".join(report["inputs"]), ", ".join(report["outputs"])
    show(report, as_json, f"Wrote {out}. Inputs: {inputs}. Outputs: {outputs}.")
