"""The published tables are those of the published outcomes."""

import json

from benchmarks.looks import table as looks_table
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
