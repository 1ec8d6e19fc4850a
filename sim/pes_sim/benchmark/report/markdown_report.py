"""The report's tables as Markdown."""

import re

from pes_sim.benchmark.report.tables import LEGEND, Entry, Table, progress_line, report_tables
from pes_sim.benchmark.results import Results


def markdown_report(results: Results) -> str:
    """The title, the legend and every table."""
    blocks = [
        f"# {_text(results.title)}",
        *(_text(text) for text in (results.note, progress_line(results), LEGEND) if text),
        *map(_table, report_tables(results)),
    ]
    return "\n\n".join(blocks) + "\n"


def _table(table: Table) -> str:
    lines = [
        [_text(head) for head in table.heads],
        ["---"] * len(table.heads),
        *([_entry(entry) for entry in line] for line in table.lines),
    ]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return "\n\n".join([f"## {_text(table.title)}", grid, *map(_text, table.notes)])


def _entry(entry: Entry) -> str:
    stressed = entry.text and not {"mean", "missed"}.isdisjoint(entry.style.split())
    text = f"**{_text(entry.text)}**" if stressed else _text(entry.text)
    return f"{text} ({_text('; '.join(entry.details))})" if entry.details else text


def _text(text: str) -> str:
    """On one line, and with nothing that Markdown would take for markup."""
    return re.sub(r"([\\`*_\[\]<>|&#~$])", r"\\\1", " ".join(text.split()))
