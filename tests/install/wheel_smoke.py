"""The built wheel, outside the checkout, on each kind of machine. Run by `make test-wheel`."""

import importlib.metadata
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from pes_models.config.manifest import read_manifest
from pes_models.dataset.folder import open_dataset
from pes_ros.bringup.network import private_network
from tests.install.machines import Machine, dependencies, pip
from tests.support.graph.rigs import STAND_IN, write_rig
from tests.support.paths import ROOT
from tests.support.synthetic import make_dataset, make_replay, make_setup

PACKAGES = ("perception_stitching", "pes_models", "sim", "calibration", "ros2_ws/src")
SHIPPED = (*PACKAGES, "launch", "resource", "ros2_ws/scripts")
WITH_NO_EXTRA = (
    "anchors d1 d2 --count 8 --out anchors.json",
    "train d1 --anchors anchors.json --steps 2 --out p1",
    "train d2 --anchors anchors.json --steps 2 --out p2",
    "stitch p1 p2 --slot 2 --out stitched",
    "check stitched d2",
    "info stitched",
    "export stitched --format onnx --out policy.onnx",
    "export d1 --format robomimic --out d1.hdf5",
    "import d1.hdf5 --out again",
    "doctor franka_crisp --offline",
)
EXTRA_OF = {
    "collect --cameras agentview --out new": "sim",
    "replay d1 --cameras agentview --out new": "sim",
    "eval stitched": "sim",
    "export d1 --format mcap --out new": "bags",
    "export d1 --format lerobot --out new": "lerobot",
    "bench stitching quick --out new": "bench",
    "rl train --out new": "rl",
    "demo --out new": "sim,ros",
    "up sim": "ros",
    "call gate/stop": "ros",
    "doctor sim": "ros",
}
needs_ros_wheels = pytest.mark.skipif(
    not any(importlib.metadata.distributions(name="ros-rclpy")), reason="needs the ros extra"
)


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, because a build leaves files behind that the next one would pick up."""
    folder = tmp_path_factory.mktemp("source")
    for name in SHIPPED:
        litter = shutil.ignore_patterns("__pycache__", "*.egg-info")
        shutil.copytree(ROOT / name, folder / name, ignore=litter)
    for name in ("setup.py", "setup.cfg", "pyproject.toml", "package.xml", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--no-deps", "--no-index", "--no-build-isolation", "-w", folder, source)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def server(wheel, tmp_path_factory):
    return Machine(tmp_path_factory.mktemp("server"), wheel)


@pytest.fixture(scope="module")
def results(server):
    """What each command gave on the server. What they made lies in its folder."""
    setup = make_setup(("frontview", "agentview"), task="lift", reference="target")
    source = make_dataset(server.folder / "d1", setup)
    make_replay(server.folder / "d2", source, ("frontview", "sideview"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(server.folder)
        return server.pes(*WITH_NO_EXTRA, *EXTRA_OF)


def test_the_wheel_holds_every_module_and_data_file(source, wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = {(Path(name).name, archive.read(name)) for name in archive.namelist()}
    files = [path for name in SHIPPED for path in (source / name).rglob("*") if path.is_file()]
    assert [path for path in files if (path.name, path.read_bytes()) not in packed] == []


def test_each_package_is_marked_as_typed(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    packages = {name.partition("/")[0] for name in names if name.endswith("/__init__.py")}
    assert {f"{package}/py.typed" for package in packages} - names == set()


@needs_ros_wheels
def test_every_dependency_is_pinned(server):
    lines = (ROOT / "constraints.txt").read_text().lower().splitlines()
    pinned = {re.sub("[_.]", "-", line.partition("==")[0]) for line in lines}
    extras = server.package.metadata.get_all("Provides-Extra")
    loose = dependencies(server.package, extras).keys() - pinned
    assert {name for name in loose if not re.match("nvidia|cuda|triton", name)} == set()


def test_a_server_trains_and_repairs_with_no_extra(server, results):
    assert "pes demo" in server.output("pes", "--help")
    assert [results[command] for command in WITH_NO_EXTRA if results[command][0] != 0] == []


@pytest.mark.parametrize(("command", "extra"), EXTRA_OF.items())
def test_a_missing_extra_gets_the_command_for_this_wheel(server, wheel, results, command, extra):
    status, said = results[command]
    wanted = f"perception_stitching[{extra}] @ {wheel.as_uri()}"
    assert status == 2
    assert f"{server.python} -m pip install '{wanted}'" in said


def test_other_tools_formats_need_neither_ros_nor_the_simulator(wheel, tmp_path):
    make_dataset(tmp_path / "d1", episodes=1)
    results = Machine(tmp_path / "server", wheel, "bags", "lerobot").pes(
        "export d1 --format mcap --out bags",
        "export d1 --format lerobot --out lerobot",
        "import bags --out from_bags",
        "import lerobot --out from_lerobot",
    )
    assert [said for status, said in results.values() if status != 0] == []


def test_an_agent_trains_without_robosuite(wheel, tmp_path):
    machine = Machine(tmp_path / "server", wheel, "rl")
    assert not (machine.packages / "robosuite").exists()
    results = machine.pes(
        "rl train --task drawer-open --encoder drq --steps 2 --out drawer",
        "rl train --task cartpole-swingup --steps 2 --out cartpole",
        "rl eval cartpole --mode color_hard --episodes 1",
    )
    assert [said for status, said in results.values() if status != 0] == []


@needs_ros_wheels
def test_a_robot_deploys_with_no_simulator(wheel, lab, server, results, tmp_path):
    robot = Machine(tmp_path / "robot", wheel, "ros", "realsense")
    trained_on = read_manifest(server.folder / "stitched").setup.camera_names
    pairs = zip(STAND_IN["cameras"], trained_on, strict=True)
    rig = write_rig(tmp_path, task="lift", cameras=[one | {"replaces": old} for one, old in pairs])
    assert not (robot.packages / "mujoco").exists()
    executables = (robot.folder / "lib" / "perception_stitching").iterdir()
    nodes = [f"pes_ros.nodes.{file.name}" for file in executables if file.name != "sim_bridge"]
    robot.output("python", "-c", f"import {', '.join(nodes)}")

    lab.robot(rig)
    arguments = (f"rig:={rig}", f"policy:={server.folder / 'stitched'}", "home:=false")
    up = robot.start("pes", "up", "deploy", *arguments, "teleop:=false", "monitor:=false")
    lab.callback(up.wait)
    lab.callback(up.terminate)
    policy = lab.session("policy")
    lab.arm()
    lab.start_trial(policy)


@needs_ros_wheels
def test_the_demos_extras_collect_and_replay_over_dds_with_the_shipped_rig(wheel, tmp_path):
    laptop = Machine(tmp_path / "laptop", wheel, "sim", "ros")
    laptop.output("pes", "collect", "--cameras", "agentview", "--episodes", "1", "--out", "d1")
    arguments = "source:=d1 out:=d2 cameras:=sideview lockstep:=true arm:=true home:=false"
    with private_network() as network:
        up = f"pes up replay {arguments} teleop:=false exit_when_done:=true"
        laptop.output("env", f"ROS_DOMAIN_ID={network.domain_id}", *up.split())
    (replay,) = open_dataset(tmp_path / "d2").episodes
    assert replay.success
