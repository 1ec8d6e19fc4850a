"""The benchmarks take hours, so here they are only loaded."""

import ast
import runpy

import pytest

from tests.support.paths import ROOT

FOLDER = ROOT / "benchmarks"
SCRIPTS = {path.stem: path for path in FOLDER.glob("*.py") if "__main__" in path.read_text()}
SCRIPTS |= {path.parent.name: path for path in FOLDER.glob("*/__main__.py")}


@pytest.mark.parametrize("name", sorted(SCRIPTS))
def test_a_benchmark_loads_and_gives_its_own_command(name):
    runpy.run_path(str(SCRIPTS[name]))
    docstring = ast.get_docstring(ast.parse(SCRIPTS[name].read_text()))
    assert f"python -m benchmarks.{name} " in docstring.replace("`", " ").replace("\n", " ") + " "
