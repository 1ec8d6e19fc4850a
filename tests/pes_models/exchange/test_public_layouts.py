"""Files laid out as public datasets and their converters lay them out."""

import json

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.spatial.transform import Rotation

from pes_models.dataset.split import is_held_out
from tests.support.exchange import known
from tests.support.exchange.files import (
    DELTA,
    LEROBOT,
    assert_known,
    imported,
    known_demo,
    refusal,
    write_demos,
)

POSITION, QUATERNION, FINGERS = (
    f"obs/robot0_{key}" for key in ("eef_pos", "eef_quat", "gripper_qpos")
)
FRONT = "obs/front_image"
BASE_M = [-0.56, 0, 0.912]
OSC = {
    "type": "OSC_POSE",
    "input_max": 1,
    "input_min": -1,
    "output_max": [0.05] * 3 + [0.5] * 3,
    "output_min": [-0.05] * 3 + [-0.5] * 3,
    "impedance_mode": "fixed",
    "control_delta": True,
}
COMPOSITE = {"type": "BASIC", "body_parts": {"right": OSC | {"input_ref_frame": "world"}}}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "image.hdf5"


def robosuite_demo(index):
    """In the world frame, with the hand's orientation and the Panda's finger joints."""
    demo = known_demo(index)
    hand = Rotation.from_quat(demo[QUATERNION]) * Rotation.from_euler("z", np.pi / 2)
    fingers = demo[FINGERS] + [0.0005, -0.0005]
    return demo | {POSITION: demo[POSITION] + BASE_M, QUATERNION: hand.as_quat(), FINGERS: fingers}


def write_robosuite(path, name="Lift", controller=OSC, robot="Panda", make=robosuite_demo, **edits):
    write_demos(path, {f"demo_{index}": make(index) for index in range(2)}, **edits)
    settings = {"control_freq": known.RATE_HZ, "controller_configs": controller, "robots": [robot]}
    with h5py.File(path, "r+") as file:
        environment = {"env_name": name, "type": 1, "env_kwargs": settings}
        file["data"].attrs["env_args"] = json.dumps(environment)
    return path


@pytest.mark.parametrize("controller", [OSC, [OSC], COMPOSITE])
def test_robosuites_controller_settings_need_no_option(pes, file, controller):
    report, episodes = imported(pes, write_robosuite(file, controller=controller))
    assert_known(episodes[1], 1)
    assert report["notes"] == []


def test_an_unplaced_base_and_failed_demonstrations_are_noted(pes, file):
    write_robosuite(file, "NutAssemblySquare", rewards=np.zeros(known.STEPS))
    frame, failures = imported(pes, file)[0]["notes"]
    assert ("world frame" in frame, "2 episodes end without success" in failures) == (True, True)


def test_absolute_actions_under_a_delta_controllers_settings_are_not_taken_for_changes(pes, file):
    def absolute(index):
        goals = known.poses(index, 1)
        turns = Rotation.from_quat(goals[:, 3:]).as_rotvec()
        actions = np.c_[goals[:, :3] + BASE_M, turns, known.LABELS[:, 6]]
        return robosuite_demo(index) | {"actions": actions}

    assert "--actions absolute" in refusal(pes, write_robosuite(file, make=absolute))
    assert_known(imported(pes, file, "--actions", "absolute")[1][1], 1)


@pytest.mark.parametrize(
    "option", [("--action-scale", "0.01,0.1"), ("--reference", "target"), ("--rate", 30)]
)
def test_an_option_does_not_quietly_change_what_the_files_actions_mean(pes, file, option):
    assert f"Leave {option[0]} out" in refusal(pes, write_robosuite(file), *option)
    imported(pes, file, *option, "--actions", "motion")


def test_liberos_images_are_turned_upright_and_its_observations_precede_their_actions(pes, file):
    def libero(index):
        demo = {
            key: np.concatenate([one[:1] * 0, one] if key == "actions" else [one, one[-1:]])
            for key, one in robosuite_demo(index).items()
        }
        return {
            "actions": demo["actions"],
            "obs/ee_pos": demo[POSITION],
            "obs/ee_ori": Rotation.from_quat(demo[QUATERNION]).as_rotvec(),
            "obs/gripper_states": demo[FINGERS],
            "obs/front_rgb": demo[FRONT][:, ::-1],
        }

    with h5py.File(write_robosuite(file, "Libero_Tabletop", make=libero), "r+") as opened:
        opened["data"].attrs["macros_image_convention"] = "opengl"
        for demo in opened["data"].values():
            body = '<body name="robot0_base" pos="-0.56 0 0.912"/>'
            demo.attrs["model_file"] = f"<mujoco><worldbody>{body}</worldbody></mujoco>"
    report, episodes = imported(pes, file)
    assert_known(episodes[1], 1)
    assert (report["cameras"], len(report["notes"])) == (["front"], 2)


STATES = {"states": np.ones((known.STEPS, 32))}
NO_IMAGES = {FRONT: None, "obs/side_image": None}


@pytest.mark.parametrize(
    ("changes", "options", "named"),
    [
        ({"robot": "Sawyer"}, [], "--opening"),
        ({"robot": "PandaOmron", "actions": np.zeros((6, 12))}, ["--actions", "motion"], "base"),
        ({POSITION: None, **STATES}, [], "--render"),
        (NO_IMAGES, [], "no robosuite states"),
        ({"name": "NutAssemblySquare", **NO_IMAGES, **STATES}, [], "dataset_states_to_obs.py"),
        ({"name": "NutAssemblySquare", **STATES}, ["--cameras", "frnt"], "front, side"),
    ],
)
def test_what_a_robosuite_file_lacks_is_named_with_its_remedy(pes, file, changes, options, named):
    assert named in refusal(pes, write_robosuite(file, **changes), *options)


@pytest.mark.parametrize(
    "extra",
    [
        {"states/articulation/robot/joint_position": np.ones((known.STEPS, 9))},
        {"obs/object_poses": np.ones((known.STEPS, 2, 4, 4))},
    ],
)
def test_other_arrays_do_no_harm(pes, file, extra):
    report, episodes = imported(pes, write_demos(file, **extra), *DELTA)
    assert report["cameras"] == list(known.CAMERAS)
    assert_known(episodes[2], 2)


def test_float_images_that_overshoot_a_little_do_not_turn_black(pes, file):
    write_demos(file, **{FRONT: np.tile([1.05, 0.4, -0.05], (known.STEPS, 8, 8, 1))})
    assert (imported(pes, file, *DELTA)[1][0].images["front"] == [255, 102, 0]).all()


@pytest.mark.parametrize(
    ("factors", "named"),
    [([1, -1, -1, 1, 1, 1, 1], "Along z,"), ([1, 1, 1, 1, 1, 1, -1], "fingers do not follow")],
)
def test_actions_that_the_arm_did_not_follow_are_noted(pes, file, factors, named):
    write_demos(file, actions=known.LABELS * factors)
    (note,) = imported(pes, file, *DELTA, "--gripper", "-1,1")[0]["notes"]
    assert named in note


def test_an_episode_in_both_masks_is_trained_on(pes, file):
    masks = {"train": ["demo_0", "demo_1"], "valid": ["demo_0", "demo_1", "demo_2"]}
    _, episodes = imported(pes, write_demos(file, masks=masks), *DELTA)
    assert list(map(is_held_out, episodes)) == [False, False, True]


def relaid(samples, lay_out, **changes):
    """The v2.1 sample with these features: by key, their names and values for an episode."""
    root = samples / "lerobot_v21"
    info = json.loads((root / "meta/info.json").read_text()) | changes
    for index, path in enumerate(sorted(root.glob("data/*/*.parquet"))):
        table = pq.read_table(path).drop_columns(["observation.state", "action"])
        for key, (names, values) in lay_out(index).items():
            names = names.split()
            info["features"][key] = {"dtype": "float64", "shape": [len(names)], "names": names}
            table = table.append_column(key, pa.array(values.tolist()))
        pq.write_table(table, path)
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


def euler(index, lead=0, degrees=False):
    poses = known.poses(index, lead)
    return np.c_[poses[:, :3], Rotation.from_quat(poses[:, 3:]).as_euler("xyz", degrees)]


def test_droids_pose_is_found_beside_its_joints(pes, samples):
    joints = " ".join(f"joint_{number}" for number in range(7)) + " gripper"

    def droid(index):
        closure = 1 - known.WIDTH_M / 0.08
        return {
            "observation.state": (joints, np.c_[np.ones((known.STEPS, 7)), closure]),
            "observation.state.cartesian_position": ("x y z roll pitch yaw", euler(index)),
            "observation.state.gripper_position": ("gripper", closure),
            "action": (joints, np.c_[np.ones((known.STEPS, 7)), known.CLOSED]),
            "is_episode_successful": ("success", np.full(known.STEPS, index == 1)),
        }

    root = relaid(samples, droid)
    message = refusal(pes, root)
    assert ("named as joints" in message, "--state" in message) == (True, False)
    options = ("--actions", "motion", "--opening", "-0.08,0.08", "--gripper", "0,1")
    _, episodes = imported(pes, root, *options)
    assert np.allclose(episodes[1].action[:-1], known.LABELS[:-1], atol=1e-5)
    assert np.allclose(episodes[1].gripper_width_m, known.WIDTH_M)
    assert [episode.success for episode in episodes] == [False, True, False]


def test_the_gripper_command_is_found_by_its_name_and_a_lone_test_split_is_trained_on(pes, samples):
    def gripper_first(index):
        names = "gripper x y z roll pitch yaw"
        return {
            "observation.state": (names, np.c_[known.WIDTH_M, euler(index)]),
            "action": (names, np.c_[1 - known.CLOSED, euler(index, 1)]),
        }

    report, episodes = imported(
        pes, relaid(samples, gripper_first, splits={"test": "0:3"}), *LEROBOT
    )
    assert_known(episodes[1], 1, video=["front"])
    assert report["held_out"] == 0


@pytest.mark.parametrize(
    ("turn", "named"), [((2.2, -2.2, 0), "--rotation rotvec"), ((180, 0, 45), "not in radians")]
)
def test_angles_that_do_not_fit_their_names_are_questioned(pes, samples, turn, named):
    def mislabelled(index):
        state = np.c_[euler(index)[:, :3], np.tile(turn, (known.STEPS, 1)), known.WIDTH_M]
        names = "x y z roll pitch yaw gripper"
        return {"observation.state": (names, state), "action": (names, known.LABELS)}

    assert named in refusal(pes, relaid(samples, mislabelled), *DELTA)
