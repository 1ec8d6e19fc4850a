"""A table's success rates as bars, with their intervals and the paper's figures."""

import io
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pes_sim.benchmark.report.rows import COLUMNS, Group
from pes_sim.benchmark.report.scores import informative, score
from pes_sim.benchmark.results import Results

_COLOURS = {
    "original": "#55606e",
    "unstitched": "#a3acb8",
    "blind": "#d3d8df",
    "plain": "#e69f00",
    "aligned": "#0072b2",
    "adapted": "#009e73",
    "restored": "#cc79a7",
}
# Names are text, never formulae, and the same results give the same file.
_STYLE: Any = {"text.parse_math": False, "svg.hashsalt": "", "font.size": 9}
_LEVEL_LABELS = 8


def plot_svg(results: Results, group: Group) -> bytes:
    """A group's bar chart. Uninformative rows are pale and marked with a dagger."""
    columns, count = group.columns, len(group.rows)
    width, crowded = 0.8 / len(columns), count > _LEVEL_LABELS
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(10, 3.6 if crowded else 2.7), layout="constrained")
        axes = figure.subplots()
        keys: list[Artist] = [Patch(color=_COLOURS[one], label=COLUMNS[one]) for one in columns]
        labels, paper = [], []
        for place, row in enumerate(group.rows):
            pale = all(informative(results, cell) is False for cell in row.cells)
            labels.append(row.label + " †" * pale)
            xs = {one: place - 0.4 + (n + 0.5) * width for n, one in enumerate(columns)}
            for column, x in xs.items():
                if rate := score(results, row.cells, column).pooled:
                    alpha = 0.35 if pale else 1.0
                    axes.bar(x, 100 * rate.rate, 0.9 * width, color=_COLOURS[column], alpha=alpha)
                    low, high = rate.interval
                    axes.vlines(x, 100 * low, 100 * high, "#1c2430", linewidth=0.8)
            if (percent := row.cells[0].paper_percent) is not None:
                paper.append((xs.get("plain", place), percent))
        if paper:
            keys += axes.plot(*zip(*paper, strict=True), "D", color="#b0216b", ms=5, label="Paper")
        axes.set_xticks(range(count), labels, rotation=35 * crowded)
        for label in axes.get_xticklabels():
            label.set_horizontalalignment("right" if crowded else "center")
        margin = max(0.5, (5 - count) / 2)
        axes.set(xlim=(-margin, count - 1 + margin), ylim=(-2, 103), ylabel="Success, %")
        axes.set_axisbelow(True)
        axes.grid(axis="y", color="#e6e9ed")
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
        picture = io.BytesIO()
        figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    return picture.getvalue()
