import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from pes_models.dataset.folder import open_dataset
from pes_models.exchange.robomimic.environment import ENVIRONMENTS
from pes_models.robot.geometry import Pose
from tests.support.paths import RECORDINGS

pytestmark = pytest.mark.slow

SAMPLE = RECORDINGS / "robosuite14_lift_demo.hdf5"
MOVE = [0.5, -0.3, -0.4, 0, 0, 0.2, -1]


def worst_repeat_error_m(world, episode):
    world.restore(episode.scene)
    errors_m = []
    for pose, target, action in zip(episode.pose, episode.target, episode.action, strict=True):
        errors_m.append(world.pose().distance_m(Pose.from_array(pose)))
        world.step(Pose.from_array(target), action[6] > 0)
    return max(errors_m)


def record(path, name, actions):
    """Steps of the installed robosuite, laid out as its collection script does."""
    from pes_sim.robosuite_loader import robosuite

    config = robosuite.load_composite_controller_config(robot="Panda")
    info = {"env_name": name, "robots": ["Panda"], "controller_configs": config}
    with h5py.File(path, "w") as file:
        data = file.create_group("data")
        data.attrs.update(env_info=json.dumps(info), repository_version=robosuite.__version__)
        stock = robosuite.make(**info, has_offscreen_renderer=False, use_camera_obs=False, seed=3)
        states = []
        for action in actions:
            states.append(stock.sim.get_state().flatten())
            stock.step(action)
        data["demo_1/states"], data["demo_1/actions"] = states, actions
        data["demo_1"].attrs["model_file"] = stock.sim.model.get_xml()
    stock.sim.set_state_from_flattened(states[0])
    stock.sim.forward()
    return stock


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("raw") / "demo.hdf5"
    record(path, "Lift", np.array([MOVE] * 7 + [[3, 0, 0, 0, 0, 0, 1]] * 3))
    return path


@pytest.fixture
def raw_file(recorded, tmp_path):
    return Path(shutil.copy(recorded, tmp_path))


@pytest.mark.skipif(not SAMPLE.exists(), reason="robosuite's 1.4 sample file is not here")
def test_human_demonstrations_from_robosuite_14_import_and_repeat(pes, world, tmp_path):
    report = pes.json("import", SAMPLE, "--cameras", "agentview", "--out", tmp_path / "data")
    assert (report["episodes"], report["steps"], report["successes"]) == (2, 992, 2)
    assert report["clipped_actions"] == 76
    episodes = open_dataset(tmp_path / "data").episodes
    assert max(np.abs(episode.action).max() for episode in episodes) == 1
    assert worst_repeat_error_m(world, episodes[0]) < 0.005
    assert world.success()


def test_a_file_from_robosuite_15_imports_and_repeats(pes, world, raw_file, tmp_path):
    report = pes.json("import", raw_file, "--out", tmp_path / "data")
    assert (report["steps"], report["successes"], report["clipped_actions"]) == (10, 0, 3)
    (episode,) = open_dataset(tmp_path / "data").episodes
    assert episode.setup == world.setup
    assert worst_repeat_error_m(world, episode) < 0.001


@pytest.mark.parametrize(("task", "body"), [("can", "Can_main"), ("door", "Door_latch")])
def test_can_and_door_files_are_restored_with_the_object_in_its_place(pes, tmp_path, task, body):
    from pes_sim.world import World

    name, base_m = ENVIRONMENTS[task]
    stock = record(tmp_path / "demo.hdf5", name, np.array([MOVE] * 3)).sim.data._data
    pes.json("import", tmp_path / "demo.hdf5", "--cameras", "agentview", "--out", tmp_path / "data")
    (episode,) = open_dataset(tmp_path / "data").episodes
    assert np.allclose(stock.body("robot0_base").xpos, base_m)
    expected = Pose(stock.body(body).xpos - base_m, np.roll(stock.body(body).xquat, -1))
    with World(episode.setup) as world:
        world.restore(episode.scene)
        assert world.body(body).distance_m(expected) < 1e-5
        assert world.body(body).angle_rad(expected) < 1e-4
        assert worst_repeat_error_m(world, episode) < 0.001


def test_absolute_targets_and_joint_commands_convert(pes, world, raw_file, tmp_path):
    def episode(*options):
        pes.json("import", raw_file, *options, "--out", tmp_path / "data", "--force")
        return open_dataset(tmp_path / "data").episodes[0]

    def edit(old, new, actions):
        with h5py.File(raw_file, "r+") as file:
            file["data"].attrs["env_info"] = file["data"].attrs["env_info"].replace(old, new)
            file["data/demo_1/actions"][:, :6] = actions

    deltas = episode()
    targets = map(Pose.from_array, deltas.target)
    edit('"delta"', '"absolute"', [[*one.position, *one.rotation.as_rotvec()] for one in targets])
    assert np.allclose(episode().action, deltas.action, atol=1e-5)
    edit("OSC_POSE", "JOINT_VELOCITY", 0)
    assert "--actions motion" in pes.refused("import", raw_file, "--out", tmp_path / "other")
    assert np.allclose(episode("--actions", "motion").target[:-1], deltas.pose[1:])


def test_a_damaged_demonstration_does_not_block_the_others(pes, raw_file, tmp_path):
    with h5py.File(raw_file, "r+") as file:
        for name in ("demo_0", "demo_2"):
            file.copy("data/demo_1", f"data/{name}")
        file["data/demo_0/states"][3, 4] = np.nan
        file["data/demo_2/states"][5, 0] += 0.02
    report = pes.json("import", raw_file, "--cameras", "agentview", "--out", tmp_path / "data")
    faults = [(fault["episode"], fault["field"]) for fault in report["skipped"]]
    assert (report["episodes"], faults) == (1, [("demo_0", "states"), ("demo_2", "states")])


@pytest.mark.parametrize(
    ("group", "attribute", "old", "new", "named"),
    [
        ("data", "env_info", '"Lift"', '"Wipe"', "Lift, Stack"),
        ("data", "env_info", '"Panda"', '"Sawyer"', "Panda, UR5e"),
        ("data", "env_info", "OSC_POSE", "JOINT_VELOCITY", "JOINT_VELOCITY"),
        ("data", "env_info", '"delta"', '"absolute"', "absolute"),
        ("data", "env_info", "[0.05, 0.05,", "[0.1, 0.05,", "scales"),
        ("data", "env_info", "{", "", "damaged"),
        ("data", "repository_version", "1.5", "1.2", "1.4, 1.5"),
        ("data/demo_1", "model_file", "finger_joint1", "claw", "do not fit"),
        ("data/demo_1", "model_file", 'pos="-0.56', 'pos="-0.66', "robot0_base"),
    ],
)
def test_what_cannot_be_converted_is_named(pes, raw_file, group, attribute, old, new, named):
    with h5py.File(raw_file, "r+") as file:
        file[group].attrs[attribute] = file[group].attrs[attribute].replace(old, new)
    assert named in pes.refused("import", raw_file, "--out", raw_file.parent / "data")
    assert list(raw_file.parent.iterdir()) == [raw_file]


def test_a_damaged_or_foreign_file_is_refused(pes, raw_file, tmp_path):
    def message():
        return pes.refused("import", raw_file, "--out", tmp_path / "data")

    with h5py.File(raw_file, "r+") as file:
        file["data/demo_1/states"][3, 4] = np.nan
    assert "NaN" in message()
    raw_file.write_bytes(raw_file.read_bytes()[:5000])
    assert "truncated" in message()
    raw_file.write_text("states,actions")
    assert "robosuite 1.4 or 1.5" in message()
    raw_file.unlink()
    assert "does not exist" in message()


def test_the_source_file_is_never_replaced(pes, raw_file):
    assert "destroy" in pes.refused("import", raw_file, "--out", raw_file, "--force")
