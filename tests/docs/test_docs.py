"""The manual against the product: its commands parse, and its links lead somewhere."""

import json
import re
import shlex

import pytest
import typer.main

from benchmarks.looks import table as looks_table
from perception_stitching.cli.main import build_app
from pes_ros.bringup.scenarios import SCENARIOS
from pes_sim.benchmark.grid import read_grid
from pes_sim.benchmark.report.markdown_report import markdown_report
from pes_sim.benchmark.report.tables import progress_line
from pes_sim.benchmark.results import read_results
from tests.support.grids import cells_of
from tests.support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PES = typer.main.get_command(build_app())
FENCE = re.compile(r"^ *```.*?\n(.*?)^ *```", re.M | re.S)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands_in(text):
    """Each as its words after `pes`, and whether it is whole: prose may name only a part."""
    blocks = "".join(FENCE.findall(text)).replace("\\\n", " ")
    spans = [" ".join(span.split()) for span in re.findall("`([^`]+)`", FENCE.sub("", text))]
    for lines, whole in ((blocks.splitlines(), True), (spans, False)):
        for line in lines:
            line = re.sub(r"ros2 launch perception_stitching (\w+)\.launch\.py", r"pes up \1", line)
            for found in re.findall(r"(?:^|[\s/])pes ([a-z-].*?)(?=$| [|&>;#])", line):
                yield shlex.split(found), whole


def faults_of(words, whole):
    command, rest = PES, list(words)
    while hasattr(command, "commands") and rest and not rest[0].startswith("-"):
        if (command := command.commands.get(rest.pop(0))) is None:
            return ["no such command"]
    known = {"--help"} | {name for one in command.params for name in one.opts + one.secondary_opts}
    given = [word.partition("=")[0].strip("[]") for word in rest if re.match(r"\[?--", word)]
    faults = [f"no option {name}" for name in given if name not in known]
    if whole and not faults and "--help" not in rest and "..." not in rest:
        try:
            command.make_context("pes", list(rest))
        except Exception as error:
            faults.append(error.format_message())
    if words[0] == "up" and rest and rest[0].islower():
        if rest[0] not in SCENARIOS:
            return ["no such scenario"]
        names = [word.partition(":=")[0] for word in rest if ":=" in word]
        faults += [f"no {n}:=" for n in names if n not in SCENARIOS[rest[0]][0].model_fields]
    return faults


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_the_commands_on_a_page_parse(page):
    found = commands_in(page.read_text())
    faults = {shlex.join(words): faults_of(words, whole) for words, whole in found}
    assert {command: fault for command, fault in faults.items() if fault} == {}
    targets = re.findall(r"(?:^|`)make ([a-z-]+)(?=`|$| +[A-Z#])", page.read_text(), re.M)
    assert set(targets) <= set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M))


@pytest.mark.parametrize(
    "wrong", ["inform x", "info x --jsn", "info", "demo --seed one", "up sim dryrun:=true"]
)
def test_a_wrong_command_would_be_noticed(wrong):
    ((words, whole),) = commands_in(f"```sh\n.venv/bin/pes {wrong}  # a comment\n```")
    assert faults_of(words, whole)


@each_page
def test_the_links_on_a_page_lead_somewhere(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCE.sub("", page.read_text())):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_every_node_and_every_argument_of_a_scenario_is_in_the_reference():
    text = (ROOT / "docs" / "interfaces.md").read_text()
    nodes = {file.name for file in (ROOT / "ros2_ws" / "scripts").iterdir()}
    arguments = {name for kind, _ in SCENARIOS.values() for name in kind.model_fields}
    assert {node for node in nodes if f"| {node} |" not in text} == set()
    assert {name for name in arguments if f"`{name}:=" not in text} == set()


def test_troubleshooting_quotes_only_messages_that_exist():
    folders = ("perception_stitching", "pes_models", "sim", "calibration", "ros2_ws/src")
    source = "".join(file.read_text() for name in folders for file in (ROOT / name).rglob("*.py"))
    source = re.sub(r'"\s+f?"', "", source)
    quotes = re.findall(r'"([^"`]+)"[, ]', (ROOT / "docs" / "troubleshooting.md").read_text())
    assert len(quotes) > 30
    assert [quote for quote in quotes if quote not in source] == []


def test_the_published_tables_are_those_of_the_published_outcomes():
    results = read_results(ROOT / "docs" / "results.json")
    report = markdown_report(results)
    tables = report[report.index(progress_line(results)) :]
    assert (ROOT / "docs" / "results.md").read_text().endswith(tables)


def test_the_published_outcomes_are_those_of_the_paper_grid_as_it_stands():
    cells = cells_of(read_grid("paper"))
    wanted = {job.key for cell in cells for job in cell.evaluations.values()}
    jobs = read_results(ROOT / "docs" / "results.json").jobs
    published = {key for key in jobs if key.startswith("evaluate")}
    assert published
    assert published <= wanted


def test_the_published_table_of_looks_is_that_of_its_outcomes():
    outcomes = json.loads((ROOT / "docs" / "looks.json").read_text())
    assert looks_table(outcomes) in (ROOT / "docs" / "looks.md").read_text()
