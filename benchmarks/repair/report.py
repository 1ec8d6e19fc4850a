"""The study's JSON, plot and tables, from whichever cells have been run."""

import json
from collections import Counter
from itertools import groupby

from matplotlib.figure import Figure

from benchmarks.repair.cells import CURVES, SEEDS, TUNING_SEED
from pes_models.evaluation.success_rate import SuccessRate

LABELS = {"adapted": "pes adapt", "fine-tuned": "fine-tuning", "scratch": "from scratch"}
CHECK_KEYS = ("verdict", "motion_error", "gripper_error", "agreement", "held_out_episodes")


def write_report(work, out):
    rows = sorted(map(_row, work.glob("*.result.json")), key=lambda one: (*_kind(one), one["seed"]))
    lines = ",\n".join(json.dumps(row) for row in rows)
    (out / "repair.json").write_text(f"[\n{lines}\n]\n")
    reported = [row for row in rows if row["seed"] != TUNING_SEED]
    _plot([row for row in reported if row["seed"] == SEEDS[0]], out / "repair.png")
    for kind, group in groupby(reported, _kind):
        seeds = list(group)
        total = SuccessRate(
            *(sum(row[key] for row in seeds) for key in ("successes", "placements"))
        )
        each = ", ".join(f"{row['successes']}/{row['placements']}" for row in seeds)
        print(*kind, each, total, sep=" | ")
    verdicts = Counter((_band(row), row["check"]["verdict"]) for row in reported if "check" in row)
    for key, count in sorted(verdicts.items()):
        print(*key, count, sep=" | ")


def _row(file):
    row, check = json.loads(file.read_text()), file.with_name(file.name.replace("result", "check"))
    if check.exists():
        figures = json.loads(check.read_text(), parse_float=lambda text: round(float(text), 3))
        row["check"] = {key: figures[key] for key in CHECK_KEYS}
    return row


def _kind(row):
    return row["task"], row["method"], row["replays"]


def _rate(row):
    return SuccessRate(row["successes"], row["placements"])


def _band(row):
    rate = _rate(row).rate
    return "over 85%" if rate > 0.85 else "under 50%" if rate < 0.5 else "50% to 85%"


def _plot(rows, path):
    tasks = sorted({row["task"] for row in rows if row["method"] == "scratch"}) or ["lift"]
    figure = Figure((5.6 * len(tasks), 3.8), dpi=110, layout="constrained")
    for task, axes in zip(tasks, figure.subplots(1, len(tasks), squeeze=False)[0], strict=True):
        own = [row for row in rows if row["task"] == task]
        for method in CURVES:
            curve = [row for row in own if row["method"] == method]
            counts, rates = [row["replays"] for row in curve], [_rate(row) for row in curve]
            axes.plot(counts, [100 * one.rate for one in rates], "o-", label=LABELS[method])
            bounds = ([100 * one.interval[end] for one in rates] for end in (0, 1))
            axes.fill_between(counts, *bounds, alpha=0.12)
        for row in own:
            if style := {"unrepaired": "--", "blind": ":"}.get(row["method"]):
                axes.axhline(100 * _rate(row).rate, color="grey", ls=style, label=row["method"])
        ticks = sorted({row["replays"] for row in own} - {0})
        axes.set(xscale="log", ylim=(-3, 103), xlabel="Episodes replayed", ylabel="Success, %")
        axes.set_xticks(ticks, ticks)
        axes.minorticks_off()
        axes.set_title(
            f"{task.title()}, camera moved by 50 degrees (bands: 95% intervals)", size=10
        )
        axes.legend(fontsize=8)
    figure.savefig(path)
