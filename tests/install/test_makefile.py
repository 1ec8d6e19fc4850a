"""What each target installs, told by a Python that only writes down its arguments."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support.paths import ROOT

PYTHON = """#!/bin/sh
echo "$@" >>calls
case "$*" in
"-m venv"*) mkdir -p .venv/bin && for name in python pes; do ln -sf "$0" .venv/bin/$name; done ;;
*--index-url*) [ ! -e unreachable ] ;;
esac
"""
DEMO, EVERYTHING = "sim,ros", "sim,ros,realsense,bags,lerobot,openpi,bench,rl,test,lint"


@pytest.fixture
def make(tmp_path):
    """Runs make in a new clone, and gives each install: its extras, or `torch`."""
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    for name in ("Makefile", "setup.py", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (programs := tmp_path / "bin").mkdir()
    for name in ("make", "sh", "mkdir", "ln", "touch", "rm"):
        (programs / name).symlink_to(shutil.which(name))
    (programs / "python3").write_text(PYTHON)
    (programs / "python3").chmod(0o755)

    def run(*words):
        (calls := tmp_path / "calls").write_text("")
        command = ["make", "--old-file=system-libraries", "--old-file=browser", *words]
        subprocess.run(command, cwd=tmp_path, env={"PATH": str(programs)}, check=True)
        return re.findall(r"(?<=-e \.\[)[a-z,]+|torch(?= torchvision)", calls.read_text())

    return run


def test_the_demo_installs_its_own_needs_and_the_tests_add_theirs(make):
    assert make("demo") == ["torch", DEMO]
    assert make("console") == []
    assert make("test") == [EVERYTHING]
    assert make("demo", "test") == []


def test_after_the_tests_the_demo_needs_nothing(make):
    assert make("test", "demo") == [EVERYTHING]


def test_changed_requirements_are_installed_for_each_target(make, tmp_path):
    make("setup")
    for stamp in (tmp_path / ".venv").glob(".ready-*"):
        os.utime(stamp, (1, 1))
    assert make("demo") == ["torch", DEMO]
    assert make("test") == [EVERYTHING]


def test_a_sourced_ros_2_gets_no_wheels(make):
    assert make("demo", "ROS_DISTRO=humble") == ["torch", "sim"]


def test_the_demo_goes_on_where_the_cpu_build_cannot_be_had(make, tmp_path):
    (tmp_path / "unreachable").touch()
    assert make("demo") == ["torch", DEMO]


def test_a_machine_with_a_gpu_gets_the_usual_pytorch(make, tmp_path):
    (tmp_path / "bin" / "nvidia-smi").touch(0o755)
    assert make("demo") == [DEMO]


def test_the_cpu_build_can_be_declined(make):
    assert make("demo", "TORCH_INDEX=") == [DEMO]
