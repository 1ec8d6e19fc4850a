"""The published tables are those of the published outcomes."""

import json

from benchmarks.looks import table as looks_table
from benchmarks.outcomes import read_outcomes
from pes_sim.benchmark.grid import read_grid
from pes_sim.benchmark.report.markdown_report import markdown_report
from pes_sim.benchmark.results import read_results
from tests.docs.pages import RESULTS
from tests.support.grids import cells_of


def test_the_published_tables_are_those_of_the_published_outcomes():
    report = markdown_report(read_results(RESULTS / "results.json"))
    assert (RESULTS / "stitching.md").read_text() == report


def test_the_published_outcomes_are_those_of_the_paper_grid_as_it_stands():
    cells = cells_of(read_grid("paper"))
    wanted = {job.key for cell in cells for job in cell.evaluations.values()}
    jobs = read_results(RESULTS / "results.json").jobs
    published = {key for key in jobs if key.startswith("evaluate")}
    assert published
    assert published <= wanted


def test_the_published_table_of_looks_is_that_of_its_outcomes():
    outcomes = json.loads((RESULTS / "looks.json").read_text())
    assert looks_table(outcomes) in (RESULTS / "looks.md").read_text()


def test_the_rates_with_default_settings_are_those_of_the_stored_outcomes():
    studies = {"Lift": "lift", "Stack": "stack", "Stack, human-like": "human_stack"}
    studies |= {"Square": "square", "Can": "can"}
    columns = ("home", "changed", "blind", "restored", "stitched", "adapted")
    page = (RESULTS.parents[1] / "docs/results.md").read_text().replace("*", "").replace("`", "")
    table = page.partition("## With default settings")[2].partition("\n## ")[0]
    rows = [line.split("|")[1:-1] for line in table.splitlines() if line.startswith("| ")][1:]
    published = {
        (studies[task.strip()], recipe.strip(), condition): [*map(int, cell.split(","))]
        for task, recipe, *cells in rows
        for condition, cell in zip(columns, cells, strict=True)
        if cell.strip()
    }
    stored = {}
    for one in sorted(read_outcomes(RESULTS / "recipes.json"), key=lambda one: one["seed"]):
        if one["condition"] in columns:
            key = one["study"], one["recipe"], one["condition"]
            stored.setdefault(key, []).append(one["successes"])
    assert published == stored


def test_the_agents_returns_are_those_of_the_stored_outcomes():
    rows = {}
    for one in read_outcomes(RESULTS / "agents.json"):
        name = f"| `{one['task']}` | `{one['agent']}` | {one['seed']} |"
        rows[name] = rows.get(name, name) + f" {one['mean']} ± {one['std']} |"
    page = (RESULTS.parents[1] / "docs/rl.md").read_text().splitlines()
    assert [line for line in page if line.startswith("|") and "±" in line] == [*rows.values()]


def test_each_backends_successes_are_those_of_the_stored_outcomes():
    rows = {}
    for one in read_outcomes(RESULTS / "backends.json"):
        if one["recipe"] == "mlp":
            name = f"| `{one['backend']}` |"
            rows[name] = rows.get(name, name) + f" {one['successes']} |"
    assert len(rows) == 2
    assert "\n".join(rows.values()) in (RESULTS.parents[1] / "docs/performance.md").read_text()
