"""The report as one HTML file that needs nothing beside it: tables, plots and clips."""

from base64 import b64encode
from html import escape
from pathlib import Path

from pes_sim.benchmark.folder import CLIP, job_folder
from pes_sim.benchmark.report.plot import plot_svg
from pes_sim.benchmark.report.rows import COLUMNS, Group
from pes_sim.benchmark.report.tables import LEGEND, Entry, Table, progress_line, report_tables
from pes_sim.benchmark.results import Results

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:"


def html_report(results: Results, run: Path) -> str:
    """The page's HTML, with the clips that the folder `run` still holds."""
    links = sections = ""
    for number, table in enumerate(report_tables(results)):
        links += f'<a href="#s{number}">{escape(table.title)}</a>'
        content = _table(table)
        if table.group:
            content += _plot(results, table.group) + _clips(results, table.group, run)
        sections += f'<section id="s{number}">{content}</section>\n'
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(results.title)}</title>
<style>{(Path(__file__).parent / "report.css").read_text()}</style>
</head>
<body>
<header>
<h1>{escape(results.title)}</h1>
<p><strong>{progress_line(results)}</strong> {escape(results.note)}</p>
<p class="note">{escape(LEGEND)}</p>
<nav>{links}</nav>
</header>
{sections}
</body>
</html>
"""


def _table(table: Table) -> str:
    heads = "".join(f"<th>{escape(head)}</th>" for head in table.heads)
    lines = "\n".join(f"<tr>{''.join(map(_entry, line))}</tr>" for line in table.lines)
    notes = "".join(f'<p class="note">{escape(note)}</p>' for note in table.notes)
    return (
        f'<h2>{escape(table.title)}</h2>{notes}<div class="scrolls"><table>'
        f"<thead><tr>{heads}</tr></thead><tbody>\n{lines}\n</tbody></table></div>"
    )


def _entry(entry: Entry) -> str:
    details = "".join(f"<small>{escape(detail)}</small>" for detail in entry.details)
    return f'<td class="{entry.style}"><span>{escape(entry.text)}</span>{details}</td>'


def _plot(results: Results, group: Group) -> str:
    keys = (key for row in group.rows for cell in row.cells for key in cell.evaluations.values())
    if not any(map(results.rate, keys)):
        return ""
    source = _embedded("image/svg+xml", plot_svg(results, group))
    return f'<img alt="The table above as bars" src="{source}">'


def _clips(results: Results, group: Group, run: Path) -> str:
    figures = []
    for row in group.rows:
        for column, key in row.cells[0].films.items():
            clip, rate = job_folder(run, key) / CLIP, results.rate(key)
            if rate and clip.is_file():
                outcome = "success" if rate.successes else "failure"
                caption = escape(f"{row.label}: {COLUMNS[column].lower()}, {outcome}")
                source = _embedded("video/mp4", clip.read_bytes())
                figures.append(
                    f'<figure><video controls loop muted playsinline src="{source}"></video>'
                    f"<figcaption>{caption}</figcaption></figure>"
                )
    note = '<p class="note">Each clip is the first test placement, whatever its outcome.</p>'
    return f'<div class="clips">{"".join(figures)}</div>{note}' if figures else ""


def _embedded(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
