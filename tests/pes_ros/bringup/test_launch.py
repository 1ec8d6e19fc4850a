"""The launch files under the real `ros2 launch`."""

import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from pes_models.system import OWN_GROUP
from pes_ros.bringup.scenarios import SCENARIOS
from pes_ros.bringup.share import PACKAGE
from tests.support.graph.lab import PATIENCE_S
from tests.support.graph.rigs import write_rig
from tests.support.paths import ROOT

pytestmark = pytest.mark.skipif(
    not (importlib.util.find_spec("launch_ros") and shutil.which("ros2")),
    reason="needs launch_ros and the ros2 command, from ROS 2 Jazzy",
)


@pytest.fixture
def launch(lab, tmp_path):
    """Starts `ros2 launch` on this checkout, laid out as colcon would install it."""
    prefix = tmp_path / "prefix"
    for link, target in {
        f"share/ament_index/resource_index/packages/{PACKAGE}": f"resource/{PACKAGE}",
        f"share/{PACKAGE}": "launch",
        f"lib/{PACKAGE}": "ros2_ws/scripts",
    }.items():
        (prefix / link).parent.mkdir(parents=True, exist_ok=True)
        (prefix / link).symlink_to(ROOT / target)
    environment = os.environ | {
        "AMENT_PREFIX_PATH": f"{prefix}:{os.environ['AMENT_PREFIX_PATH']}",
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": f"{ROOT}:{ROOT / 'ros2_ws/src'}:{os.environ.get('PYTHONPATH', '')}",
        "PYTHONUNBUFFERED": "1",
        "ROS_LOG_DIR": str(tmp_path / "log"),
    }

    def start(scenario, *arguments):
        log = tmp_path / "launch.txt"
        command = ["ros2", "launch", PACKAGE, f"{scenario}.launch.py", *arguments]
        with log.open("w") as file:
            process = subprocess.Popen(
                command, env=environment, cwd=tmp_path, stdout=file, stderr=file, **OWN_GROUP
            )
        lab.callback(process.wait)
        lab.callback(process.kill)
        process.said = log.read_text
        return process

    return start


def pids(process):
    started = re.findall(r"\[(\w+)-\d+\]: process started with pid \[(\d+)\]", process.said())
    return {name: int(pid) for name, pid in started}


def is_running(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_argument_is_described(launch, scenario):
    process = launch(scenario, "--show-args")
    assert process.wait(PATIENCE_S) == 0
    for name, field in SCENARIOS[scenario][0].model_fields.items():
        assert f"'{name}':\n        {field.description}" in process.said()


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("dryrun:=true", "Did you mean 'dry_run'"),
        ("dry_run:=perhaps", "dry_run:= is wrong"),
        ("rig:=bad.yaml", "line 1: unknown key 'camera'"),
    ],
)
def test_bad_input_starts_nothing_and_names_its_cause(launch, tmp_path, argument, message):
    (tmp_path / "bad.yaml").write_text("camera: []\n")
    process = launch("record", "out:=data", argument)
    assert process.wait(PATIENCE_S) != 0
    assert message in process.said()
    assert "Traceback" not in process.said()
    assert not pids(process)


@pytest.mark.parametrize("end", ["ctrl-c", "a node dies", "launch is killed"])
def test_however_it_ends_the_gate_stops_the_arm_and_no_node_is_left(lab, launch, tmp_path, end):
    rig = write_rig(tmp_path)
    lab.robot(rig)
    process = launch("record", f"rig:={rig}", "out:=1e3")
    recorder = lab.session("recorder")
    lab.arm()
    lab.until(lambda: recorder and "teleop" in lab.remote.node.get_node_names())
    lab.until(lambda: "The console is at http://127.0.0.1:" in process.said())
    nodes = pids(process)
    assert "console" in nodes
    if end == "a node dies":
        os.kill(nodes["console"], signal.SIGKILL)
        lab.until(lambda: re.search(r"console-\d+\]: process has died", process.said()))
        lab.let_gate_run(1)
        assert lab.gate.mode == "holding"

    if end == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        os.kill(nodes["teleop"] if end == "a node dies" else process.pid, signal.SIGKILL)
    lab.until(lambda: process.poll() is not None and not any(map(is_running, nodes.values())))

    lab.until(lambda: lab.gate.reason == "the gate is shutting down")
    if end != "launch is killed":
        said = process.said()
        gate_ended = said.index("[gate-1]: process has finished cleanly")
        assert said.index("sending signal 'SIGTERM' to process[recorder") > gate_ended
        assert re.search(r"\[recorder-\d\]: process has finished cleanly", said)


def test_the_launch_files_load_without_the_packages_of_a_venv():
    """Jazzy's `ros2` runs on the system's Python, whichever venv is active."""
    code = "import sys, pes_ros.bringup.launching\n"
    code += "print({'pydantic', 'scipy', 'filelock'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
