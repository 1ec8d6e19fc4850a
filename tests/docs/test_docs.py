"""The manual against the product: its commands parse, and its links lead somewhere."""

import re
import shlex

import pytest
import typer.main

from perception_stitching.cli.main import build_app
from pes_ros.bringup.scenarios import SCENARIOS
from tests.docs.pages import PAGES, for_each
from tests.support.paths import ROOT

PES = typer.main.get_command(build_app())
FENCE = re.compile(r"^ *```.*?\n(.*?)^ *```", re.M | re.S)
each_page = for_each(PAGES)
SOURCE_FOLDERS = ("perception_stitching", "pes_models", "sim", "calibration", "ros2_ws/src")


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


def files_in(folders, pattern):
    return [file for folder in folders for file in (ROOT / folder).rglob(pattern)]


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


@each_page
def test_the_benchmarks_on_a_page_exist(page):
    names = set(re.findall(r"python -m benchmarks\.([a-z_]+)", page.read_text()))
    assert names <= {path.stem for path in (ROOT / "benchmarks").iterdir()}


def test_the_pages_that_the_source_names_exist():
    files = files_in([*SOURCE_FOLDERS, "benchmarks"], "*.py") + files_in(["launch"], "*.yaml")
    named = {name for file in files for name in re.findall(r"docs/[\w-]+\.md", file.read_text())}
    assert named
    assert {name for name in named if not (ROOT / name).exists()} == set()


def test_every_node_and_every_argument_of_a_scenario_is_in_the_reference():
    text = (ROOT / "docs" / "interfaces.md").read_text()
    nodes = {file.name for file in (ROOT / "ros2_ws" / "scripts").iterdir()}
    arguments = {name for kind, _ in SCENARIOS.values() for name in kind.model_fields}
    assert {node for node in nodes if f"| {node} |" not in text} == set()
    assert {name for name in arguments if f"`{name}:=" not in text} == set()


def test_troubleshooting_quotes_only_messages_that_exist():
    source = "".join(file.read_text() for file in files_in(SOURCE_FOLDERS, "*.py"))
    source = re.sub(r'"\s+f?"', "", source)
    quotes = re.findall(r'"([^"`]+)"[,: ]', (ROOT / "docs" / "troubleshooting.md").read_text())
    assert len(quotes) > 30
    assert [quote for quote in quotes if quote not in source] == []


def test_the_files_that_the_contributors_guide_names_exist():
    paths = re.findall(r"`([\w/]+/(?:\w+\.py)?)`", (ROOT / "CONTRIBUTING.md").read_text())
    assert len(paths) > 10
    assert [path for path in paths if not (ROOT / path).exists()] == []
