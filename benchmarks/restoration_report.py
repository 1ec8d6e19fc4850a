"""The table and the plot of benchmarks.restoration."""

import json
import re

from matplotlib.figure import Figure

from pes_models.evaluation.success_rate import SuccessRate

CONDITIONS = ("restored", "unrepaired", "home", "blind")


def write_report(work):
    results = [json.loads(one.read_text()) for one in sorted(work.glob("*/*/restoration/*.json"))]
    (work / "restoration.json").write_text("[\n" + ",\n".join(map(json.dumps, results)) + "\n]\n")
    cells = {}
    for one in results:
        cells.setdefault((one["task"], one["shift"], one["condition"]), []).append(one)
    (work / "restoration.md").write_text(_table(cells))
    _plot(cells).savefig(work / "restoration.png", dpi=130)
    print(_table(cells))


def _pooled(seeds):
    return SuccessRate(*(sum(one[key] for one in seeds) for key in ("successes", "episodes")))


def _entry(seeds):
    if not seeds:
        return ""
    counts = ", ".join("refused" if "refusal" in one else str(one["successes"]) for one in seeds)
    return f"{_pooled(seeds).rate:.0%} ({counts})"


def _table(cells):
    lines = [
        "Success, and each seed's successes. A refusal to relocate counts as no success.",
        "",
        "| Task | Move | Restored | Unrepaired | Home | Blind slot |",
        "|---|---|---|---|---|---|",
    ]
    for task, shift in sorted({key[:2] for key in cells if key[1] != "none"}):
        entries = (
            _entry(cells.get((task, shift, one)) or cells.get((task, "none", one)))
            for one in CONDITIONS
        )
        lines.append(f"| {task} | `{shift}` | {' | '.join(entries)} |")
    return "\n".join(lines) + "\n"


def _plot(cells):
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    for task, axes in zip(("lift", "stack"), figure.subplots(1, 2, sharey=True), strict=True):
        for condition, colour in (("restored", "#0072b2"), ("unrepaired", "#d55e00")):
            orbits = {
                int(found[1]): seeds
                for (name, shift, kind), seeds in cells.items()
                if (name, kind) == (task, condition)
                and (found := re.fullmatch(r"orbit(-?\d+)", shift))
            }
            if home := cells.get((task, "none", "home")):
                orbits[0] = home
            angles = sorted(orbits)
            rates = [_pooled(orbits[angle]) for angle in angles]
            axes.plot(angles, [100 * one.rate for one in rates], "o-", c=colour, label=condition)
            low, high = ([100 * one.interval[end] for one in rates] for end in (0, 1))
            axes.fill_between(angles, low, high, color=colour, alpha=0.15, linewidth=0)
            for angle, rate in zip(angles, rates, strict=True):
                if refused := sum("refusal" in one for one in orbits[angle]):
                    words = f"{refused} refused"
                    axes.text(angle - 9, 100 * rate.rate + 4, words, rotation=90, size=7)
        if blind := cells.get((task, "none", "blind")):
            axes.axhline(100 * _pooled(blind).rate, c="grey", linestyle=":", label="blind slot")
        axes.set(title=task.title(), xlabel="Orbit, degrees", xticks=range(-120, 121, 30))
        axes.set(xlim=(-135, 135), ylim=(-3, 108))
    figure.axes[0].set_ylabel("Success, %")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    return figure
