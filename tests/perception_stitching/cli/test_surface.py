import subprocess
import sys
import xml.etree.ElementTree as ET

import pytest
import typer.main

import perception_stitching
from perception_stitching.cli.main import build_app
from tests.support.paths import ROOT

pytestmark = pytest.mark.slow

API_PAGE = (ROOT / "docs" / "api.md").read_text()
COMMANDS = typer.main.get_command(build_app()).commands


@pytest.mark.parametrize("name", perception_stitching.__all__)
def test_each_public_name_exists_and_is_documented(name):
    assert callable(getattr(perception_stitching, name))
    assert name in API_PAGE


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_documented_and_has_an_example(name):
    assert f"`pes {name}" in API_PAGE
    for command in getattr(COMMANDS[name], "commands", {name: COMMANDS[name]}).values():
        assert f"pes {name}" in command.help.partition("Example")[2]


@pytest.mark.parametrize(
    ("code", "too_heavy"),
    [
        ("from perception_stitching.cli.main import build_app; build_app()", "torch mujoco rclpy"),
        ("import pes_ros.nodes.gate, pes_ros.nodes.recorder, pes_ros.nodes.policy", "torch mujoco"),
        ("import perception_stitching.speed.gpu", "mujoco rclpy"),
    ],
)
def test_what_must_start_quickly_or_on_a_bare_machine_loads_nothing_heavy(code, too_heavy):
    listing = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    loaded = subprocess.run(listing, capture_output=True, text=True, check=True).stdout.split()
    assert set(too_heavy.split()).isdisjoint(loaded)


def test_pip_and_colcon_have_one_version(pes):
    version = ET.parse(ROOT / "package.xml").findtext("version")
    assert pes.run("--version") == (0, f"pes {version}\n", "")
    assert f'version="{version}"' in (ROOT / "setup.py").read_text()


@pytest.mark.parametrize(
    "first", ["import perception_stitching.demo.schedule", "from perception_stitching import demo"]
)
def test_demo_is_the_function_whichever_is_imported_first(first):
    code = f"""{first}
import perception_stitching.demo.stages
import perception_stitching as pes
from perception_stitching import demo
from perception_stitching.operations.demo import demo as function
assert pes.demo is demo is function
"""
    subprocess.run([sys.executable, "-c", code], check=True)
