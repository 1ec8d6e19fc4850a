import pytest

from pes_models.config.manifest import read_manifest
from pes_models.errors import InputError
from pes_ros.bringup.network import dds_environment
from pes_ros.bringup.scenarios import plan
from pes_ros.bringup.share import launch_folder
from pes_ros.rig.loading import load_rig
from pes_ros.rig.schema import Network
from pes_ros.sessions.slots import slot_cameras
from tests.support.graph.rigs import CAMERA, write_rig


def names(scenario, **arguments):
    return [node.name for node in plan(scenario, arguments) if node.essential]


def test_each_scenario_starts_its_nodes_with_the_gate_first(tmp_path):
    assert names("sim") == ["gate", "sim_bridge", "teleop"]
    assert names("record", out="d1", teleop="false") == ["gate", "sim_bridge", "recorder"]
    rig = str(write_rig(tmp_path, cameras=[{"name": "left eye", "serial": "0123"}]))
    robot = ["gate", "realsense_left_eye", "teleop"]
    assert names("replay", rig=rig, source="d1", out="d2") == [*robot, "replay", "anchor_builder"]
    assert names("deploy", rig=rig, policy="p") == [*robot, "replay", "camera_monitor", "policy"]


def test_two_machines_share_the_nodes_between_them(tmp_path):
    rig = str(write_rig(tmp_path, network={"peers": ["192.0.2.1"]}))
    robot, gpu = (
        names("deploy", rig=rig, policy="p", machine=part) for part in ("robot", "Policy")
    )
    assert robot == ["gate", "teleop", "replay"]
    assert gpu == ["camera_monitor", "policy"]


def test_every_node_has_an_executable_and_every_scenario_a_launch_file(tmp_path):
    rig = str(write_rig(tmp_path, cameras=[{"name": "a", "serial": "1"}]))
    for scenario, arguments in {
        "sim": {},
        "record": {"out": "d"},
        "replay": {"source": "d", "out": "e"},
        "deploy": {"policy": "p", "rig": rig},
        "restore": {"restoration": "r", "rig": rig},
    }.items():
        assert (launch_folder() / f"{scenario}.launch.py").is_file()
        for node in plan(scenario, arguments):
            assert (launch_folder().parent / "ros2_ws/scripts" / node.executable).is_file()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["deplyo"], "Did you mean 'deploy'"),
        (["sim", "lockstp:=true"], "Did you mean 'lockstep'"),
        (["sim", "lockstep"], "name:=value"),
        (["sim", "seed:=many"], "seed:= is wrong"),
        (["record"], "out:= is needed"),
        (["sim", "rig:=nowhere"], "no rig file 'nowhere'"),
        (["deploy", "policy:=p", "machine:=robot"], "network.peers"),
        (["record", "rig:=RIG", "out:=d", "lockstep:=true"], "only in simulation"),
        (["record", "rig:=RIG", "out:=d", "arm:=true"], "only in simulation"),
    ],
)
def test_bad_arguments_start_nothing_and_name_the_cause(pes, tmp_path, arguments, cause):
    rig = str(write_rig(tmp_path))
    assert cause in pes.refused("up", *(argument.replace("RIG", rig) for argument in arguments))


def test_a_policy_that_does_not_fit_starts_nothing(tmp_path, tiny_policy):
    cameras = [CAMERA | {"name": "front"}, CAMERA | {"name": "top"}]
    rig = write_rig(tmp_path, cameras=cameras)
    with pytest.raises(InputError, match="replaces"):
        names("deploy", rig=str(rig), policy=str(tiny_policy))
    cameras[1]["replaces"] = "side"
    rig = write_rig(tmp_path, cameras=cameras)
    assert "policy" in names("deploy", rig=str(rig), policy=str(tiny_policy))


@pytest.mark.parametrize(
    ("typed", "slots"),
    [
        ("top,front", ["front", "top"]),
        ("a,b", ["a", "b"]),
        ("a,b=front", ["b", "a"]),
    ],
)
def test_typed_views_replace_the_policys_missing_cameras(tmp_path, tiny_policy, typed, slots):
    setup = read_manifest(tiny_policy).setup
    path = write_rig(tmp_path, simulated=True, sim={"task": setup.task})
    given = plan("sim", {"rig": str(path), "policy": str(tiny_policy), "cameras": typed})[-1]
    rig = load_rig(path, views=given.parameters["cameras"].split(","))
    assert slot_cameras(setup, rig) == slots


def test_only_nodes_that_write_episodes_get_minutes_to_end():
    nodes = plan("record", {"out": "d"})
    assert [node.name for node in nodes if node.grace_s > 60] == ["recorder"]


def test_old_and_new_releases_of_fast_dds_both_get_the_loopback_profile():
    environment = plan("sim", {})[0].environment
    for name in ("FASTRTPS", "FASTDDS"):
        assert environment[f"{name}_DEFAULT_PROFILES_FILE"].endswith("loopback.xml")


@pytest.mark.parametrize(
    ("discovery", "middleware", "profile", "localhost_only"),
    [
        ("loopback", "rmw_cyclonedds_cpp", "loopback.xml", "0"),
        ("localhost", "", "loopback.xml", "0"),
        ("localhost", "rmw_cyclonedds_cpp", "loopback.xml", "1"),
        ("subnet", "rmw_cyclonedds_cpp", "large_images.xml", "0"),
    ],
)
def test_humble_searches_the_subnet_only_when_the_rig_says_so(
    monkeypatch, discovery, middleware, profile, localhost_only
):
    monkeypatch.setenv("ROS_DISTRO", "humble")
    monkeypatch.setenv("RMW_IMPLEMENTATION", middleware)
    environment = dds_environment(Network(discovery=discovery))
    assert environment["FASTRTPS_DEFAULT_PROFILES_FILE"].endswith(profile)
    assert environment["ROS_LOCALHOST_ONLY"] == localhost_only


def test_humble_refuses_peers_that_it_would_not_look_for(monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "humble")
    with pytest.raises(InputError, match="discovery to subnet"):
        dds_environment(Network(peers=["127.0.0.2"]))
