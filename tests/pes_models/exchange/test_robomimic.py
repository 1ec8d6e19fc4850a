import json
import subprocess
import sys

import h5py
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from perception_stitching.operations.import_dataset import import_dataset
from pes_models.robot.geometry import Pose
from tests.support.exchange import known
from tests.support.exchange.files import (
    DELTA,
    assert_known,
    assert_robomimic_images,
    assert_same,
    imported,
    known_demo,
    refusal,
    write_demos,
)

pytestmark = pytest.mark.slow

FRONT, POSITION = "obs/front_image", "obs/robot0_eef_pos"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "démo un.hdf5"


def measured(demo):
    return np.c_[demo[POSITION], demo["obs/robot0_eef_quat"]]


def targets(demo):
    """(T, 7) position, rotation vector and gripper."""
    poses = [Pose.from_array(row).moved((0.01, 0, -0.02), (0, 0, 0.02)) for row in measured(demo)]
    rows = [[*pose.position, *pose.rotation.as_rotvec()] for pose in poses]
    return np.c_[rows, known.LABELS[:, 6]]


def test_files_that_robomimic_wrote_import_with_or_without_their_images(pes, samples):
    assert_robomimic_images(pes, samples / "robomimic")


def test_a_gripper_with_linkages_is_not_taken_for_the_pandas_slide(pes, samples):
    path = samples / "robomimic/images.hdf5"
    with h5py.File(path, "r+") as file:
        for demo in file["data"].values():
            del demo["obs/robot0_gripper_qpos"]
            demo["obs/robot0_gripper_qpos"] = np.full((4, 6), 0.2)
    assert "--opening" in refusal(pes, path)
    _, episodes = imported(pes, path, "--opening", "-0.1,0.085")
    assert np.allclose(episodes[0].gripper_width_m, 0.065)


def test_images_need_no_simulator(samples):
    code = (
        "import sys; sys.modules.update(mujoco=None, robosuite=None);"
        "from perception_stitching import import_dataset as run;"
        "print(run(*sys.argv[1:])['steps'], 'torch' in sys.modules)"
    )
    arguments = [samples / "robomimic/images.hdf5", samples / "out"]
    assert subprocess.check_output([sys.executable, "-c", code, *arguments]) == b"12 False\n"


def test_a_camera_that_the_file_lacks_is_drawn_from_its_states(pes, samples):
    file = samples / "robomimic/images.hdf5"
    _, episodes = imported(pes, file, "--cameras", "agentview,sideview+orbit20")
    assert episodes[0].scene
    assert episodes[0].images["sideview+orbit20"].std() > 10


@pytest.mark.parametrize(
    "store",
    [
        lambda frames: frames.transpose(0, 3, 1, 2),
        lambda frames: frames / 255,
        lambda frames: frames.astype(np.float32).transpose(0, 3, 1, 2) / 255,
        lambda frames: frames.astype(np.float32),
        lambda frames: np.pad(frames, [(0, 0)] * 3 + [(0, 1)]),
    ],
)
def test_names_and_image_layouts_change_nothing(pes, file, store):
    _, plain = imported(pes, write_demos(file), *DELTA)
    for index, episode in enumerate(plain):
        assert_known(episode, index)
    demos = {f"demo_{number}": known_demo(index) for index, number in enumerate((2, 10, 100))}
    write_demos(file, demos, **{FRONT: lambda demo: store(demo[FRONT])})
    _, episodes = imported(pes, file, *DELTA)
    assert_same(episodes, plain)
    for name, frames in plain[0].full_frames.items():
        assert list(episodes[0].full_frames[name].jpegs) == list(frames.jpegs)


@pytest.mark.parametrize(
    ("actions", "options"),
    [
        (known.LABELS * np.r_[[0.05] * 3, [0.5] * 3, 1], ["--actions", "metric"]),
        (targets, ["--actions", "absolute"]),
        (targets, ["--actions", "absolute", "--reference", "target"]),
        (np.c_[known.LABELS[:, :6], 255 * known.CLOSED], [*DELTA, "--gripper", "0,255"]),
    ],
)
def test_each_kind_of_action_gives_the_same_labels(pes, file, actions, options):
    assert_known(imported(pes, write_demos(file, actions=actions), *options)[1][1], 1)


def test_joint_commands_are_replaced_by_the_measured_motion(pes, file):
    write_demos(file, actions=np.c_[np.ones((known.STEPS, 9)), known.LABELS[:, 6]])
    assert "--actions motion" in refusal(pes, file)
    episode = imported(pes, file, "--actions", "motion")[1][0]
    assert np.allclose(episode.action[:-1], known.LABELS[:-1], atol=1e-6)
    assert episode.action[-1].tolist() == [0, 0, 0, 0, 0, 0, 1]
    assert episode.setup.actions.reference == "target"


@pytest.mark.parametrize(
    ("rotation", "written"),
    [
        ("wxyz", lambda turn: np.roll(turn.as_quat(), 1, axis=1)),
        ("rotvec", Rotation.as_rotvec),
        ("rpy", lambda turn: turn.as_euler("ZYX")[:, ::-1]),
    ],
)
def test_the_state_can_be_in_any_columns(pes, file, rotation, written):
    def state(demo):
        return np.c_[written(Rotation.from_quat(measured(demo)[:, 3:])), demo[POSITION]]

    claw = 1 - known.WIDTH_M / 0.08
    write_demos(file, **{"obs/arm": state, "obs/claw": claw, POSITION: None})
    message = refusal(pes, file, *DELTA)
    assert "--state" in message
    assert "obs/arm" in message
    last = 4 if rotation == "wxyz" else 3
    options = [*DELTA, "--state", f"obs/arm[{last}:{last + 3}],obs/arm[0:{last}],obs/claw"]
    assert "--rotation" in refusal(pes, file, *options)
    options += ["--rotation", rotation]
    assert "--opening" in refusal(pes, file, *options)
    assert_known(imported(pes, file, *options, "--opening", "-0.08,0.08")[1][2], 2)


@pytest.mark.parametrize(
    ("changes", "options", "named"),
    [
        ({}, [], "--actions delta"),
        ({}, ["--actions", "delta"], "--action-scale"),
        ({}, ["--actions", "absolute"], "no absolute target"),
        ({"actions": known.LABELS * [1, 1, 1, 1, 1, 1, -1]}, DELTA, "--gripper"),
        ({"actions": np.c_[known.LABELS[:, :6], known.CLOSED]}, DELTA, "--gripper"),
        ({POSITION: lambda demo: demo[POSITION] * 1000}, DELTA, "not in metres"),
        ({}, [*DELTA, "--cameras", "frnt"], "Did you mean 'front'"),
        ({}, [*DELTA, "--cameras", "front,front"], "twice"),
        ({}, [*DELTA, "--render"], "no robosuite states"),
        ({}, [*DELTA, "--rig", "sim"], "--rig does not apply"),
        ({}, [*DELTA, "--size", "100000"], "limit"),
        ({}, [*DELTA, "--rate", "0"], "--rate 20"),
        ({}, ["--actions", "delta", "--action-scale", "1"], "two numbers"),
        ({}, [*DELTA, "--state", "actions[0:99]", "--rotation", "rpy"], "7 columns"),
        ({FRONT: None, "obs/side_image": None}, DELTA, "no colour images"),
    ],
)
def test_what_is_unclear_is_asked_and_not_guessed(pes, file, changes, options, named):
    assert named in refusal(pes, write_demos(file, **changes), *options)


def test_clipped_and_tiny_actions_are_reported(pes, file):
    write_demos(file, actions=targets)
    report, _ = imported(pes, file, "--actions", "absolute", "--action-scale", "0.01,0.5")
    assert report["clipped_actions"] == known.EPISODES * known.STEPS
    report, _ = imported(pes, file, "--actions", "absolute", "--action-scale", "1,1")
    assert "smaller --action-scale" in report["notes"][0]


def _declared(shape, dtype="u1"):
    return lambda demo, key, outside: demo.create_dataset(key, shape, dtype, chunks=True)


def _stored(values):
    return lambda demo, key, outside: demo.__setitem__(key, values)


def _external_link(demo, key, outside):
    demo[key] = h5py.ExternalLink(outside, f"data/demo_0/{key}")


def _soft_link(demo, key, outside):
    demo.file["far"] = h5py.ExternalLink(outside, "data/demo_0")
    demo[key] = h5py.SoftLink(f"/far/{key}")


def _external_storage(demo, key, outside):
    demo.create_dataset(key, (6, 8, 8, 3), "u1", external=[(outside, 0, h5py.h5f.UNLIMITED)])


def _virtual(demo, key, outside):
    layout = h5py.VirtualLayout((6, 3), float)
    layout[:] = h5py.VirtualSource(outside, f"data/demo_0/{key}", (6, 3))
    demo.create_virtual_dataset(key, layout)


@pytest.mark.parametrize(
    ("key", "damage", "problem"),
    [
        ("actions", _stored(np.where(np.eye(6, 7, -4), np.nan, 0)), "NaN or an infinity at step 4"),
        ("actions", _stored(np.zeros((0, 7))), "empty"),
        ("actions", _stored("text"), "not an array of numbers"),
        ("actions", _declared((10**9, 7), "f8"), "limit"),
        (POSITION, lambda *_: None, "missing"),
        (POSITION, _stored(np.zeros((5, 3))), "has 5 steps"),
        (POSITION, _external_link, "never opened"),
        (POSITION, _soft_link, "never opened"),
        (POSITION, _virtual, "never opened"),
        ("obs/robot0_eef_quat", _stored(np.zeros((6, 4))), "no unit quaternion"),
        (FRONT, lambda *_: None, "missing"),
        (FRONT, _stored(np.zeros((5, 8, 8, 3), np.uint8)), "5 frames"),
        (FRONT, _stored(np.full((6, 8, 8, 3), np.nan)), "NaN"),
        (FRONT, _declared((6, 10**5, 10**5, 3)), "limit"),
        (FRONT, _external_storage, "never opened"),
    ],
)
def test_a_damaged_episode_is_named_and_the_rest_import(pes, file, key, damage, problem):
    outside = write_demos(file.with_name("outside.hdf5"))
    with h5py.File(write_demos(file), "r+") as opened:
        del opened["data/demo_0"][key]
        damage(opened["data/demo_0"], key, str(outside))
    status, out, err = pes.run("import", file, *DELTA, "--out", file.with_name("out"), "--json")
    report = json.loads(out)
    assert (status, report["episodes"]) == (0, 2)
    (fault,) = report["skipped"]
    assert (fault["file"], fault["episode"], fault["field"]) == (str(file), "demo_0", key)
    assert problem in fault["problem"]
    assert f"{file}, demo_0: '{key}' {fault['problem']}" in err


def test_python_callers_are_warned_of_a_damaged_episode(file):
    write_demos(file, {"demo_0": known_demo(0), "demo_1": known_demo(1) | {FRONT: None}})
    with pytest.warns(UserWarning, match=f"demo_1: '{FRONT}' is missing"):
        import_dataset(file, file.with_name("out"), actions="delta", action_scale=(0.05, 0.5))


def test_a_repeated_trajectory_and_an_episode_in_no_mask_are_reported(pes, file):
    demos = {"demo_0": known_demo(0), "demo_1": known_demo(0)}
    report, _ = imported(pes, write_demos(file, demos, {"train": ["demo_0"]}), *DELTA)
    assert ["neither" in report["notes"][0], "repeat" in report["notes"][1]] == [True, True]
