"""The published tables are those of the published outcomes."""

import json

import pytest

from benchmarks.looks import table as looks_table
from benchmarks.outcomes import read_outcomes
from pes_sim.benchmark.grid import read_grid
from pes_sim.benchmark.report.markdown_report import markdown_report
from pes_sim.benchmark.results import read_results
from tests.docs.pages import RESULTS
from tests.support.grids import cells_of

STUDIES = {"Stack, human-like": "human_stack"}
STUDIES |= {name: name.lower() for name in ("Lift", "Stack", "Square", "Can")}
RECIPES = {"scene": "mlp", "none": "no_scene"}
RECIPES |= {"scene, with an LSTM": "lstm", "none, with an LSTM": "lstm_no_scene"}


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


def published_successes(heading, columns):
    """From the table under a heading: by a row's two names and a column, each seed's successes."""
    page = (RESULTS.parents[1] / "docs/results.md").read_text().replace("*", "").replace("`", "")
    table = page.partition(f"## {heading}")[2].partition("\n## ")[0]
    rows = [line.split("|")[1:-1] for line in table.splitlines() if line.startswith("| ")][1:]
    return {
        (STUDIES[task.strip()], RECIPES.get(recipe.strip(), recipe.strip()), condition): [
            *map(int, cell.split(","))
        ]
        for task, recipe, *cells in rows
        for condition, cell in zip(columns, cells, strict=True)
        if cell.strip()
    }


@pytest.mark.parametrize(
    ("heading", "file", "columns"),
    [
        (
            "With default settings",
            "recipes.json",
            ("home", "changed", "blind", "restored", "stitched", "adapted"),
        ),
        ("New colours and lighting", "restyling.json", ("home", "stitched")),
    ],
)
def test_the_rates_of_each_recipe_are_those_of_the_stored_outcomes(heading, file, columns):
    stored = {}
    for one in sorted(read_outcomes(RESULTS / file), key=lambda one: one["seed"]):
        if one["condition"] in columns:
            key = one["study"], one["recipe"], one["condition"]
            stored.setdefault(key, []).append(one["successes"])
    assert published_successes(heading, columns) == stored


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
        name = f"| `{one['backend']}` |"
        rows[name] = rows.get(name, name) + f" {one['successes']} |"
    assert len(rows) == 2
    assert "\n".join(rows.values()) in (RESULTS.parents[1] / "docs/performance.md").read_text()
