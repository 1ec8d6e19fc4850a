from pathlib import Path
from typing import Annotated, Any

import typer

from perception_stitching.cli.dataset_options import positions, warn
from perception_stitching.cli.options import Force, Json
from perception_stitching.cli.output import show, working

_GAPS_TOLD = 5


def command(
    path: Annotated[Path, typer.Argument(help="A dataset, an anchor file, a policy or an agent.")],
    listed: Annotated[bool, typer.Option("--list", help="Add a line for each episode.")] = False,
    sheet: Annotated[Path | None, typer.Option(help="Write a contact sheet, as PNG.")] = None,
    video: Annotated[Path | None, typer.Option(help="Write the episodes as a video.")] = None,
    only: Annotated[
        str | None, typer.Option(help="Draw only these positions, counted from 0: 3,10-19.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Describe a dataset, an anchor set, a policy or an agent, and verify its checksums.

    A dataset with damaged episodes is described without them, and the exit status is then 2.

    Example: pes info demos --sheet demos.png
    """
    from perception_stitching.operations.info import info
    from pes_models.dataset.folder import damage_error

    chosen = None if only is None else positions(only)
    with working() as progress:
        report = info(path, sheet=sheet, video=video, only=chosen, force=force, progress=progress)
    show(report, as_json, _text(report, listed))
    warn(report.get("warnings", ()))
    if damaged := report.get("damaged"):
        raise damage_error({Path(one["file"]): one["problem"] for one in damaged})


def _text(report: dict[str, Any], listed: bool) -> str:
    import yaml

    apart = ("files", "trials", "warnings")
    stated = {name: value for name, value in report.items() if name not in apart}
    if report["kind"] == "dataset":
        gaps = [
            f"{1000 * gap['seconds']:.0f} ms before step {gap['step']} of {Path(gap['file']).name}"
            for gap in report["gaps"][:_GAPS_TOLD]
        ]
        stated["gaps"] = {"count": len(report["gaps"]), "longest": gaps} if gaps else 0
        stated["damaged"] = [Path(one["file"]).name for one in report["damaged"]] or 0
        stated["assisted"] = report["assisted"] or None
        stated = _rounded(stated)
    stated = {name: value for name, value in stated.items() if value not in (None, [])}
    text = yaml.safe_dump(stated, sort_keys=False, default_flow_style=None, allow_unicode=True)
    rows = map(_row, report.get("files", ())) if listed else ()
    return "\n".join([text.rstrip(), *_trial_lines(report.get("trials", [])), *rows])


def _trial_lines(trials: list[dict[str, Any]]) -> list[str]:
    table = [
        (
            "policy",
            "id",
            "repair",
            "cameras",
            "blind slot",
            "successes",
            "95% interval",
            "not counted",
            "assisted",
        )
    ]
    for row in trials:
        rate = f" ({row['success_rate']:.0%})" if row["trials"] else ""
        table.append(
            (
                row["policy"],
                row["policy_id"],
                row["repair"] or "not recorded",
                ",".join(row["cameras"]),
                str(row["blind_slot"] or "-"),
                f"{row['successes']} of {row['trials']}{rate}",
                "{:.0%} to {:.0%}".format(*row["interval"]) if row["trials"] else "-",
                "; ".join(f"{count}: {why}" for why, count in row["not_counted"].items()) or "-",
                str(row["assisted"] or "-"),
            )
        )
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
    return ["trials:", *lines] if trials else []


def _row(row: dict[str, Any]) -> str:
    text = "{position:4}  {file}  {outcome:13}".format(**row)
    if "id" in row:
        text += "  id {id}  {steps:4} steps".format(**row)
    if row.get("gaps"):
        text += f"  gaps: {row['gaps']}"
    if "intervention_steps" in row:
        text += f"  taken over for {row['intervention_steps']}"
    if "source_id" in row:
        text += f"  up to {1000 * row['max_error_m']:.1f} mm off {row['source_id']}"
    return text.rstrip()


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(one) for name, one in value.items()}
    return round(value, 4) if isinstance(value, float) else value
