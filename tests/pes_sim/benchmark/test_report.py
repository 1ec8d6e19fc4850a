from html.parser import HTMLParser

import pytest

from pes_sim.benchmark.folder import open_run
from pes_sim.benchmark.report.markdown_report import markdown_report
from pes_sim.benchmark.report.rows import group_cells
from pes_sim.benchmark.report.tables import success_table, target_table
from pes_sim.benchmark.results import read_results
from tests.support.grids import cells_of, grid_of, record_of

TARGET = [{"of": "aligned", "at_least_percent": 90}]


def results_of(folder, grid, *successes, rollouts=50):
    """`successes` has, for each cell, the counts of the columns that are finished."""
    cells = cells_of(grid)
    with open_run(folder, grid, cells) as run:
        for cell, counts in zip(cells, successes, strict=True):
            for column, count in counts.items():
                job, outcomes = cell.evaluations[column], "1" * count + "0" * (rollouts - count)
                run.add(job.key, record_of(job, outcomes=outcomes))
        run.save()
    return read_results(folder / "results.json")


def column_of(results, head):
    table = success_table(results, group_cells(results)[0])
    return [line[table.heads.index(head)] for line in table.lines]


@pytest.mark.parametrize(
    ("first", "second", "rollouts", "measured", "verdict"),
    [
        ({"blind": 0, "aligned": 43}, {"blind": 24, "aligned": 47}, 50, "90.0", "met"),
        ({"blind": 0, "aligned": 42}, {"blind": 24, "aligned": 47}, 50, "89.0", "missed"),
        ({"blind": 0, "aligned": 42}, {"blind": 25, "aligned": 50}, 50, "84.0", "missed"),
        ({"blind": 25, "aligned": 50}, {"blind": 50, "aligned": 50}, 50, "†", "uninformative"),
        ({"blind": 0, "aligned": 50}, {"aligned": 10}, 50, "100.0", "pending"),
        ({"blind": 0, "aligned": 50}, {"blind": 0}, 50, "100.0", "pending"),
        ({"blind": 0, "aligned": 9}, {"blind": 0, "aligned": 9}, 9, "100.0", "too few rollouts"),
    ],
)
def test_a_target_counts_only_whole_cells_whose_blind_control_fails(
    tmp_path, first, second, rollouts, measured, verdict
):
    grid = grid_of({"seeds": [0, 1], "targets": TARGET})
    (line,) = target_table(results_of(tmp_path, grid, first, second, rollouts=rollouts)).lines
    assert (line[2].text, line[-1].text) == (measured, verdict)


def test_a_target_can_cover_some_shifts_and_stands_beside_the_papers_mean_of_those(tmp_path):
    targets = [TARGET[0] | {"shifts": ["mask", "zoom"]}]
    shifts = {"shifts": ["mask", "zoom", "blur"], "paper_percent": [10, 20, 90]}
    counts = ({"blind": 0, "aligned": count} for count in (50, 46, 0))
    results = results_of(tmp_path, grid_of(shifts | {"targets": targets}), *counts)
    (line,) = target_table(results).lines
    assert [entry.text for entry in line[2:]] == ["96.0", "15.0", "met"]
    assert [one.text for one in column_of(results, "Paper")] == ["10.0", "20.0", "90.0", "40.0"]
    assert column_of(results, "Aligned stitch")[-1].text == "64.0"


def test_a_row_pools_its_informative_seeds_and_shows_every_seed(tmp_path):
    counts = {"blind": 0, "plain": 45}, {"blind": 0, "plain": 35}, {"blind": 40, "plain": 50}, {}
    results = results_of(tmp_path, grid_of({"seeds": [0, 1, 2, 3]}), *counts)
    (plain,) = column_of(results, "Plain stitch")
    assert (plain.text, plain.details) == ("80.0", ("71 to 87", "45/50, 35/50, 50/50†, pending"))
    assert column_of(results, "Original")[0].text == "pending"


def test_few_rollouts_and_an_uninformative_row_are_marked(tmp_path):
    text = markdown_report(results_of(tmp_path, grid_of({}), {"blind": 8}, rollouts=10))
    assert "under 50 rollouts" in text
    assert "| stack († uninformative) |" in text


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_and_the_page_needs_no_other_file(pes, tmp_path):
    name = '</title><script>alert("x")</script> | $\\frac$ [a](b)'
    odd = {"name": name, "title": name, "note": name, "targets": TARGET}
    grid = grid_of(odd, {"title": name, "task": "lift"}, title=name, note=name)
    results_of(tmp_path, grid, {"blind": 0, "aligned": 50}, {})
    pes.json("bench", "report", tmp_path)
    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags
    assert f"{name}: aligned stitch" in page.text
    assert {source[:5] for source in page.sources if source[0] != "#"} == {"data:"}

    pes.json("bench", "report", tmp_path / "results.json", "--out", tmp_path / "tables.md")
    markdown = (tmp_path / "tables.md").read_text()
    assert "<script>" not in markdown
    assert r"\<script\>" in markdown
    assert r"\| \$\\frac\$ \[a\](b)" in markdown


def test_a_report_refuses_bad_results_and_replaces_no_other_file(pes, tmp_path):
    results_of(tmp_path, grid_of({}), {"blind": 0})
    file, out = tmp_path / "results.json", tmp_path / "notes.md"
    out.write_text("mine")
    assert "--force" in pes.refused("bench", "report", tmp_path, "--out", out)
    assert ".html or .md" in pes.refused("bench", "report", file, "--out", tmp_path / "a.pdf")
    whole = file.read_text()
    for damaged in (whole[:200], "[]", whole.replace('"0000', '"?000')):
        file.write_text(damaged)
        assert "damaged" in pes.refused("bench", "report", tmp_path)
    file.write_text(whole.replace('"format_version": 1', '"format_version": 2'))
    assert "Upgrade" in pes.refused("bench", "report", tmp_path)


def test_a_restored_view_stands_beside_the_scene_resets_of_each_repair(tmp_path):
    grid = grid_of({"repairs": ["aligned", "adapted", "restored"]})
    results = results_of(tmp_path, grid, {"blind": 0, "restored": 48})
    assert [one.text for one in column_of(results, "Restored view")] == ["96.0", "0"]
    resets = [
        column_of(results, head)[-1].text for head in ("Aligned stitch", "Adapted", "Original")
    ]
    assert resets == ["200", "40", ""]
