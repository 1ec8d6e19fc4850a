"""Groups the cells: a table for each title, and in it a row for each setting with all its seeds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from pes_sim.benchmark.results import CellEntry, Column, ExperimentEntry, Results

COLUMNS: dict[Column, str] = {
    "original": "Original",
    "unstitched": "Unstitched",
    "blind": "Blind slot",
    "plain": "Plain stitch",
    "aligned": "Aligned stitch",
    "adapted": "Adapted",
    "restored": "Restored view",
}
_WORDING = {
    "decoder_from": "policy {}'s decoder",
    "anchors": "{} anchors",
    "loss_weight": "weight {}",
    "anchor_success_percent": "{}% successful",
    "replay_error_cm": "up to {} cm",
}


@dataclass(frozen=True)
class Row:
    """One setting and its seeds. Rows of a `family`, the label less the shift, share a mean."""

    label: str
    family: str
    cells: list[CellEntry]


@dataclass(frozen=True)
class Group:
    """The experiments and rows of one table."""

    title: str
    experiments: list[ExperimentEntry]
    rows: list[Row]

    @property
    def columns(self) -> list[Column]:
        used = {column for row in self.rows for column in row.cells[0].evaluations}
        return [column for column in get_args(Column) if column in used]


def group_cells(results: Results) -> list[Group]:
    """A group for each title."""
    by_title: dict[str, list[ExperimentEntry]] = {}
    for experiment in results.experiments:
        by_title.setdefault(experiment.title or experiment.name, []).append(experiment)
    return [Group(title, same, _rows(results, same)) for title, same in by_title.items()]


def _rows(results: Results, experiments: list[ExperimentEntry]) -> list[Row]:
    names = {experiment.name for experiment in experiments}
    seeds: dict[tuple[object, ...], list[CellEntry]] = {}
    for cell in results.cells:
        if cell.experiment in names:
            seeds.setdefault((cell.experiment, *cell.row.items()), []).append(cell)
    firsts = [cells[0] for cells in seeds.values()]
    variables = dict.fromkeys(name for cell in firsts for name in cell.row)
    varied = [name for name in variables if len({cell.row.get(name) for cell in firsts}) > 1]
    if len(experiments) > 1:
        # Experiments also differ in settings that no row holds, so they go by their names.
        varied = [
            "experiment",
            *(name for name in varied if _varies_within_an_experiment(firsts, name)),
        ]
    return [
        Row(
            _label(cells[0], varied or ["task"]),
            _label(cells[0], (name for name in varied if name != "shift")),
            cells,
        )
        for cells in seeds.values()
    ]


def _varies_within_an_experiment(cells: list[CellEntry], name: str) -> bool:
    pairs = {(cell.experiment, cell.row.get(name)) for cell in cells}
    return len(pairs) > len({cell.experiment for cell in cells})


def _label(cell: CellEntry, names: Iterable[str]) -> str:
    parts = []
    for name in names:
        value = cell.experiment if name == "experiment" else cell.row.get(name)
        text = f"{value:g}" if isinstance(value, float) else "as usual" if value is None else value
        parts.append(_WORDING.get(name, "{}").format(text))
    return ", ".join(parts)
