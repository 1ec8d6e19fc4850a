"""Write a stitching benchmark's report from its results, and run nothing."""

from pathlib import Path
from typing import Any

from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import REPORT as REPORT_KIND
from pes_sim.benchmark.report.markdown_report import markdown_report
from pes_sim.benchmark.results import RESULTS, read_results

REPORT = "report.html"


def bench_report(
    results: str | Path, out: str | Path | None = None, *, force: bool = False
) -> dict[str, Any]:
    """Write the report of `results`: a run's folder, finished or not, or its results.json.

    `out` ends in .html, or in .md for the tables alone. Without it, a run's own report.html is
    brought up to date.
    """
    given = Path(results)
    path = given / RESULTS if given.is_dir() else given
    read = read_results(path)
    target = path.with_name(REPORT) if out is None else Path(out)
    if target.suffix not in (".html", ".md"):
        raise InputError(f"Cannot write a report as {target}. End the name in .html or .md.")
    output = Output(target, REPORT_KIND, force or (out is None and given.is_dir()), [path])
    if target.suffix == ".md":
        output.write(markdown_report(read))
    else:
        # Only the plots need matplotlib, which is slow to load.
        from pes_sim.benchmark.report.html_report import html_report

        output.write(html_report(read, path.parent))
    return {"path": str(target)}
