"""The report's tables as plain text, which the HTML and the Markdown both show."""

from collections import Counter
from dataclasses import dataclass, field

from pes_sim.benchmark.report.rows import COLUMNS, Group, Row, group_cells
from pes_sim.benchmark.report.scores import (
    MIN_ROLLOUTS,
    UNINFORMATIVE_BLIND_RATE,
    Mean,
    informative,
    mean_of,
    paper_mean,
    score,
    verdict,
)
from pes_sim.benchmark.results import Column, Results

LEGEND = (
    "Figures are success in % on unseen placements, with Wilson's 95% interval over the pooled "
    "rollouts, and then each seed's successes. Original is the policy that owns the decoder, with "
    "its own cameras. Unstitched is that policy on the changed camera. Blind slot is that policy "
    f"with the slot ignored: where it succeeds {UNINFORMATIVE_BLIND_RATE:.0%} of the time or more, "
    "the cell is uninformative (†) and counts towards no mean or target."
)


@dataclass(frozen=True)
class Entry:
    """One entry of a table. `style` is a class in report.css."""

    text: str
    details: tuple[str, ...] = ()
    style: str = ""


@dataclass(frozen=True)
class Table:
    """A table of the report. One of success rates has the `group` that it shows."""

    title: str
    heads: list[str]
    lines: list[list[Entry]]
    notes: list[str] = field(default_factory=list)
    group: Group | None = None


def report_tables(results: Results) -> list[Table]:
    """The tables that have any lines, in the report's order."""
    successes = (success_table(results, group) for group in group_cells(results))
    tables = (target_table(results), *successes, replay_table(results), cost_table(results))
    return [table for table in tables if table.lines]


def progress_line(results: Results) -> str:
    """A sentence on how many evaluations are finished."""
    keys = {key for cell in results.cells for key in cell.evaluations.values()}
    failed = len(keys.intersection(results.failed))
    line = f"{len(keys & results.jobs.keys())} of {len(keys)} evaluations are finished."
    return f"{line} {failed} could not run because a job failed." if failed else line


def success_table(results: Results, group: Group) -> Table:
    """A group's success rates, with a mean for each family of rows."""
    columns = group.columns
    families: dict[str, list[Row]] = {}
    for row in group.rows:
        families.setdefault(row.family, []).append(row)
    lines = []
    for family, rows in families.items():
        for row in rows:
            scores = [_score_entry(results, row, column) for column in columns]
            lines.append([_row_head(results, row), *scores, _paper(row.cells[0].paper_percent)])
        if len(rows) > 1:
            cells = [cell for row in rows for cell in row.cells]
            means = [
                _mean_entry(mean_of(results, cells, column), "mean")
                if column in cells[0].evaluations
                else Entry("", style="mean")
                for column in columns
            ]
            head = Entry(f"{family}, mean" if family else "mean", style="mean")
            lines.append([head, *means, _paper(paper_mean(cells), "mean")])
    if "restored" in columns:
        resets = (Entry(_scene_resets(group, column)) for column in columns)
        lines.append([Entry("Scene resets"), *resets, _paper(None)])
    heads = ["", *(COLUMNS[column] for column in columns), "Paper"]
    if not any(line[-1].text for line in lines):
        heads, lines = heads[:-1], [line[:-1] for line in lines]
    notes = [
        f"{one.name}: policy 1 has {' and '.join(one.cameras)}; policy 2 has "
        f"{' and '.join(one.donor_cameras)}, before the shift; {one.episodes} demonstrations; "
        f"{one.decoder.upper()} decoder."
        for one in group.experiments
    ]
    written = dict.fromkeys(one.note for one in group.experiments if one.note)
    return Table(group.title, heads, lines, [*written, *notes], group)


def target_table(results: Results) -> Table:
    """Each target beside what was measured."""
    lines = []
    for experiment in results.experiments:
        for target in experiment.targets:
            cells = [
                cell
                for cell in results.cells
                if cell.experiment == experiment.name
                and (not target.shifts or cell.row.get("shift") in target.shifts)
            ]
            measured = mean_of(results, cells, target.of)
            outcome = verdict(target, measured)
            scope = (", ".join(target.shifts),) if target.shifts else ()
            lines.append(
                [
                    Entry(f"{experiment.name}: {COLUMNS[target.of].lower()}", scope),
                    Entry(f"{target.at_least_percent:g}"),
                    _mean_entry(measured),
                    _paper(paper_mean(cells) if target.of in ("plain", "aligned") else None),
                    Entry(outcome, style=outcome if outcome in ("met", "missed") else "pending"),
                ]
            )
    return Table("Targets", ["Mean success, %", "At least", "Measured", "Paper", "Verdict"], lines)


def replay_table(results: Results) -> Table:
    """What each replay's error really was, whatever its episodes store."""
    lines = []
    for key, record in results.jobs.items():
        source = results.jobs.get(str(record.parameters.get("source")))
        if key.startswith("replay") and source and "task" in source.parameters:
            figures = record.result.model_dump()
            texts = (
                str(source.parameters["task"]),
                f"{record.parameters['error_cm']:g}",
                *(f"{100 * figures[name]:.2f}" for name in ("mean_error_m", "max_error_m")),
                f"{figures['episodes'] - figures['failed']} of {figures['episodes']}",
            )
            lines.append([Entry(text) for text in texts])
    heads = ["Task", "Offset up to, cm", "Mean error, cm", "Largest error, cm", "Still succeed"]
    return Table("Replays of the demonstrations", heads, lines)


def cost_table(results: Results) -> Table:
    """The count and CPU time of each kind of job."""
    kinds = Counter(key.partition("-")[0] for key in results.jobs)
    lines = []
    for kind, count in [*kinds.items(), ("", len(results.jobs))]:
        cpu_s = sum(one.cpu_s for key, one in results.jobs.items() if key.startswith(kind))
        texts = (kind or "all", str(count), f"{cpu_s / 60:.1f}")
        lines.append([Entry(text, style="" if kind else "mean") for text in texts])
    notes = [
        f"{' and '.join(filter(None, (one.cpu, one.gpu)))}; "
        f"{', '.join(map(' '.join, one.versions.items()))}."
        for one in results.machines.values()
    ]
    return Table("Cost", ["Job", "Count", "CPU minutes"], lines, notes)


def _scene_resets(group: Group, column: Column) -> str:
    """How often a person sets the scene for a replay, to make this repair."""
    counts = {
        {
            "plain": one.episodes,
            "aligned": one.episodes,
            "adapted": one.adapt_episodes,
            "restored": 0,
        }.get(column)
        for one in group.experiments
    }
    return " or ".join(map(str, sorted(count for count in counts if count is not None)))


def _row_head(results: Results, row: Row) -> Entry:
    dropped = sum(informative(results, cell) is False for cell in row.cells)
    if dropped == len(row.cells):
        return Entry(row.label, ("† uninformative",), "uninformative")
    return Entry(row.label, (f"† {dropped} of {len(row.cells)} seeds left out",) if dropped else ())


def _score_entry(results: Results, row: Row, column: Column) -> Entry:
    if column not in row.cells[0].evaluations:
        return Entry("")
    found = score(results, row.cells, column)
    missing = "failed" if found.failed else "pending"
    if not found.pooled:
        return Entry(missing, style=missing)
    dropped = [informative(results, cell) is False for cell in row.cells]
    seeds = ", ".join(
        (f"{rate.successes}/{rate.episodes}" if rate else missing) + "†" * left_out
        for rate, left_out in zip(found.by_seed, dropped, strict=True)
    )
    low, high = found.pooled.interval
    details: tuple[str, ...] = (f"{100 * low:.0f} to {100 * high:.0f}", seeds)
    few = (f"under {MIN_ROLLOUTS} rollouts",) if found.too_few else ()
    refused = sum(_refused(results, cell.evaluations[column]) for cell in row.cells)
    details += (f"{refused} refused, counted as 0",) if refused else ()
    style = "uninformative" if all(dropped) else ""
    return Entry(f"{100 * found.pooled.rate:.1f}", details + few, style)


def _refused(results: Results, key: str) -> bool:
    return key in results.jobs and "refused" in results.jobs[key].result.model_dump()


def _mean_entry(measured: Mean, style: str = "") -> Entry:
    if measured.percent is None:
        return Entry("†" if measured.complete else "pending", style=f"{style} pending")
    share = f"{measured.counted} of {measured.cells} cells{'' if measured.complete else ' so far'}"
    details = (share,) if measured.counted < measured.cells else ()
    return Entry(f"{measured.percent:.1f}", details, style)


def _paper(percent: float | None, style: str = "") -> Entry:
    return Entry("" if percent is None else f"{percent:.1f}", style=f"{style} paper")
