"""Who can reach the graph, and what happens when a link or a clock fails."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.paths import ROOT

pytestmark = pytest.mark.slow

NEW_MACHINE = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
LOOPBACK = "0100007F"


@pytest.fixture(scope="module")
def seen(tiny_policy, tmp_path_factory):
    probe = [*NEW_MACHINE, "ip", "link", "add", "type", "veth"]
    if not all(map(shutil.which, ("ip", "unshare", "nsenter"))):
        pytest.skip("needs iproute2 and util-linux")
    if subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs root, to make network namespaces")
    folder = tmp_path_factory.mktemp("machines")
    script = [sys.executable, "-m", "tests.support.graph.two_machines", tiny_policy, folder]
    stock = {name: os.environ[name] for name in os.environ if not name.startswith(("ROS_", "FAST"))}
    subprocess.run([*NEW_MACHINE, *script], cwd=ROOT, env=stock, check=True, timeout=400)
    return json.loads((folder / "seen.json").read_text())


def test_cutting_the_link_to_the_policy_stops_the_arm(seen):
    assert seen["before_cut"] == "policy"
    assert "the link" in seen["cut"]
    assert seen["targets_after_cut"] == 1


@pytest.mark.parametrize("fault", ["ahead", "behind", "step"])
def test_a_skewed_or_stepped_clock_stops_the_arm_and_is_named(seen, fault):
    assert "clock" in seen[fault]


def test_with_no_rig_a_call_finds_the_gate_on_its_own_machine(seen):
    assert seen["local_call"] == "disarmed\n"


def test_the_loopback_profile_binds_only_127_0_0_1(lab):
    script = [sys.executable, "-m", "tests.support.graph.bound_addresses"]
    assert subprocess.check_output(script, cwd=ROOT, text=True, timeout=60).split() == [LOOPBACK]
