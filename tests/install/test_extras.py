import json
import shlex
import subprocess
import sys

import pytest

from pes_models import extras
from pes_models.errors import InputError
from tests.support.paths import ROOT

METADATA = """Name: perception_stitching
Version: 0.1.0
Requires-Dist: numpy
Requires-Dist: robosuite>=1.5; extra == "sim"
Requires-Dist: rosbags>=0.11; extra == "bags"
Requires-Dist: lz4; python_version >= "3" and extra == "bags"
Requires-Dist: old; python_version < "3" and extra == "bags"
"""


@pytest.fixture
def arguments(tmp_path, monkeypatch):
    """pip's arguments for `bags`, in a copy that was installed from the given origin."""
    record = tmp_path / "perception_stitching-0.1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(METADATA)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(extras, "_ROOT", tmp_path)

    def installed_from(**origin):
        if origin:
            (record / "direct_url.json").write_text(json.dumps(origin))
        words = shlex.split(extras.install_command("bags"))
        assert words[:4] == [sys.executable, "-m", "pip", "install"]
        return words[4:]

    return installed_from


def test_a_checkout_is_extended_in_place_with_the_tested_versions(arguments, tmp_path):
    for name in ("setup.py", "package.xml", "constraints.txt"):
        (tmp_path / name).touch()
    assert arguments() == ["-c", str(tmp_path / "constraints.txt"), "-e", f"{tmp_path}[bags]"]


def test_a_copy_of_a_folder_names_that_folder(arguments, tmp_path):
    (folder := tmp_path / "mon dépôt").mkdir()
    assert arguments(url=folder.as_uri(), dir_info={}) == [f"{folder}[bags]"]


def test_a_copy_from_git_stays_at_its_commit(arguments, tmp_path):
    found = arguments(url=tmp_path.as_uri(), vcs_info={"vcs": "git", "commit_id": "abc123"})
    assert found == [f"perception_stitching[bags] @ git+file://localhost{tmp_path}@abc123"]


def test_with_no_origin_left_the_extras_own_packages_are_named(arguments, tmp_path):
    assert arguments() == ["rosbags>=0.11", "lz4"]
    deleted = (tmp_path / "deleted.whl").as_uri()
    assert arguments(url=deleted, archive_info={}) == ["rosbags>=0.11", "lz4"]


def test_only_the_missing_extras_are_asked_for():
    extras.require_extra("sim", "This", "json")
    with pytest.raises(InputError, match=r"This needs the `bags` extra\. Run `.*pip install"):
        extras.require_extras("This", {"sim": ["json"], "bags": ["json", "not_installed"]})


def test_help_loads_no_library_but_the_command_lines_own():
    code = """
import contextlib, sys
before = set(sys.modules)
from perception_stitching.cli.main import main
with contextlib.redirect_stdout(sys.stderr), contextlib.suppress(SystemExit):
    main(["--help"])
print(*(name for name in sys.modules.keys() - before if "." not in name))
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)
    loaded = {name for name in result.stdout.split() if not name.startswith(("pes_", "_"))}
    light = {"typer", "click", "rich", "markdown_it", "mdurl", "pygments", "shellingham"}
    light |= {"annotated_doc", "typing_extensions", "attr", "perception_stitching"}
    assert "pes demo" in result.stderr
    assert loaded - sys.stdlib_module_names - light == set()
