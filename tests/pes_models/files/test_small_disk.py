"""Runs small_disk_cases.py in a mount namespace, where it can make filesystems of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def test_full_and_read_only_disks_and_mount_points(tiny_policy, tmp_path):
    if not shutil.which("unshare"):
        pytest.skip("needs util-linux's unshare")
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.getuid() else [])]
    probe = subprocess.run(
        [*unshare, "mount", "-t", "tmpfs", "none", tmp_path], capture_output=True, text=True
    )
    if probe.returncode:
        pytest.skip(f"needs root or user namespaces, to mount a tmpfs: {probe.stderr.strip()}")
    cases = Path(__file__).with_name("small_disk_cases.py")
    command = [sys.executable, "-m", "pytest", "-q", cases, "--basetemp", tmp_path / "cases"]
    environment = os.environ | {"PES_TEST_POLICY": str(tiny_policy)}
    result = subprocess.run([*unshare, *command], capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stdout + result.stderr
