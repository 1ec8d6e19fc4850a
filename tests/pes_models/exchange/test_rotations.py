"""A tool that turns about all three axes, written in every form, rightly named or not."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pes_models.exchange.rotations import ROTATIONS
from tests.pes_models.exchange.test_public_layouts import relaid
from tests.support.exchange import known
from tests.support.exchange.files import imported, refusal, worst_angle_rad, write_demos

pytestmark = pytest.mark.slow

WRITTEN = {
    "xyzw": Rotation.as_quat,
    "wxyz": lambda turns: turns.as_quat()[:, [3, 0, 1, 2]],
    "rotvec": Rotation.as_rotvec,
    "rotvec_deg": lambda turns: np.degrees(turns.as_rotvec()),
    "rpy": lambda turns: turns.as_euler("ZYX")[:, ::-1],
    "rpy_deg": lambda turns: turns.as_euler("ZYX", degrees=True)[:, ::-1],
    "rpy_moving": lambda turns: turns.as_euler("zyx")[:, ::-1],
    "rot6d": lambda turns: np.c_[turns.apply([1, 0, 0]), turns.apply([0, 1, 0])],
    "rot6d_rows": lambda turns: turns.as_matrix()[:, :2].reshape(-1, 6),
    "rot6d_interleaved": lambda turns: turns.as_matrix()[:, :, :2].reshape(-1, 6),
    "matrix": lambda turns: turns.as_matrix().reshape(-1, 9),
    "matrix_columns": lambda turns: turns.inv().as_matrix().reshape(-1, 9),
}
TILTED = (2.5, 0.5, 0.3)


def motion(steps=30, start=TILTED, size_rad=0.02, seed=0):
    """The positions and orientations at `steps + 1` instants, and the turns between."""
    phases = np.random.default_rng(seed).uniform(0, 6, 3)
    changes = Rotation.from_rotvec(size_rad * np.sin(np.arange(steps)[:, None] / 6 + phases))
    turns = [Rotation.from_rotvec(start)]
    for change in changes:
        turns.append(change * turns[-1])
    positions = [0.4, 0, 0.3] + np.arange(steps + 1)[:, None] * [0.002, 0, 0]
    return positions, Rotation.concatenate(turns), changes


def arrays(form, action_form="rotvec", kind="metric", **how):
    positions, turns, changes = motion(**how)
    state = np.c_[positions, WRITTEN[form](turns), np.full(len(turns), 0.08)][:-1]
    if kind == "absolute":
        command = np.c_[positions, WRITTEN[action_form](turns)][1:]
    else:
        command = np.c_[np.diff(positions, axis=0), WRITTEN[action_form](changes)]
    return state, np.c_[command, np.full(len(command), -1)]


def write(folder, state, actions):
    frames = np.resize(known.frames(0, "front")[:, ::4, ::4], (len(state), 16, 24, 3))
    demo = {"obs/state": state, "actions": actions, "obs/front_image": frames}
    return write_demos(folder / "demos.hdf5", {"demo_0": demo})


def options(rotation, kind="metric"):
    return "--state", "obs/state", "--rotation", rotation, "--actions", kind, "--size", 16


def assert_true(episode, **how):
    positions, turns, _ = motion(**how)
    poses = np.c_[positions, turns.as_quat()]
    assert worst_angle_rad(episode.pose, poses[:-1]) < 1e-5
    assert worst_angle_rad(episode.target, poses[1:]) < 1e-5


@pytest.mark.parametrize("kind", ["metric", "absolute"])
@pytest.mark.parametrize("form", ROTATIONS)
def test_every_form_gives_the_same_poses_in_the_state_and_the_actions(pes, tmp_path, form, kind):
    file = write(tmp_path, *arrays(form, form, kind))
    assert_true(imported(pes, file, *options(f"{form},{form}", kind))[1][0])


@pytest.mark.parametrize(
    ("true", "given"),
    [
        ("rotvec", "rpy"),
        ("rpy", "rotvec"),
        ("rpy_moving", "rpy"),
        ("wxyz", "xyzw"),
        ("xyzw", "wxyz"),
        ("rot6d_rows", "rot6d"),
        ("rot6d", "rot6d_rows"),
        ("rot6d_interleaved", "rot6d"),
        ("matrix_columns", "matrix"),
        ("rpy_deg", "rpy"),
    ],
)
def test_a_form_that_the_actions_contradict_is_refused_with_the_true_one(
    pes, tmp_path, true, given
):
    file = write(tmp_path, *arrays(true))
    assert true in refusal(pes, file, *options(given)).replace(".", " ").split()
    assert_true(imported(pes, file, *options(true))[1][0])


def test_degrees_are_found_where_they_are_small_enough_for_radians(pes, tmp_path):
    small = {"start": (0.03, 0, 0), "size_rad": 0.002}
    assert "_deg" in refusal(pes, write(tmp_path, *arrays("rpy_deg", **small)), *options("rpy"))


def test_turns_in_degrees_are_not_taken_for_radians(pes, tmp_path):
    file = write(tmp_path, *arrays("xyzw", "rotvec_deg"))
    assert "xyzw,rotvec_deg" in refusal(pes, file, *options("xyzw"))


def test_targets_in_another_form_than_was_given_are_refused(pes, tmp_path):
    file = write(tmp_path, *arrays("xyzw", "rotvec", "absolute"))
    assert "--rotation xyzw,rotvec." in refusal(pes, file, *options("xyzw,rpy", "absolute"))


def test_turns_in_the_tools_frame_are_not_taken_for_turns_about_the_base(pes, tmp_path):
    state, actions = arrays("xyzw")
    actions[:, 3:6] = Rotation.from_quat(state[:, 3:7]).inv().apply(actions[:, 3:6])
    message = refusal(pes, write(tmp_path, state, actions), *options("xyzw"))
    assert ("tool's frame" in message, "--actions motion" in message) == (True, True)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("form", ["rpy", "rotvec"])
def test_an_arm_that_follows_late_and_in_part_still_tells_its_form(pes, tmp_path, form, seed):
    state, actions = arrays(form, steps=100, seed=seed)
    noise = np.random.default_rng(seed).normal(0, 0.02, (100, 3))
    actions[:, 3:6] = 4 * np.roll(actions[:, 3:6], -1, axis=0) + noise
    file, other = write(tmp_path, state, actions), "rpy" if form == "rotvec" else "rotvec"
    assert imported(pes, file, *options(form))[0]["episodes"] == 1
    assert "does not follow" in refusal(pes, file, *options(other))


@pytest.mark.parametrize(("true", "given"), [("rpy", "rotvec"), ("rotvec", "rpy")])
def test_without_commands_a_wrap_shows_the_form(pes, tmp_path, true, given):
    state, actions = arrays(true)
    rolling = np.c_[np.linspace(3.0, 3.3, len(state)), np.tile([0.2, 0.8], (len(state), 1))]
    state[:, 3:6] = WRITTEN[true](Rotation.from_euler("xyz", rolling))
    file = write(tmp_path, state, actions)
    assert f"Give --rotation {true}." in refusal(pes, file, *options(given, "motion"))
    assert imported(pes, file, *options(true, "motion"))[0]["episodes"] == 1


def named(samples, state, actions, rotation_names, action_names="a b c"):
    features = {
        "observation.state": (f"x y z {rotation_names} gripper", state),
        "action": (f"x y z {action_names} gripper", actions),
    }
    return relaid(samples, lambda index: features)


SHORT = {"steps": known.STEPS}
SIX = " ".join(f"rot6d_{index}" for index in range(6))


def test_rotation_vectors_named_roll_pitch_and_yaw_are_refused_within_range(pes, samples):
    root = named(samples, *arrays("rotvec", **SHORT), "roll pitch yaw")
    assert "--rotation rotvec" in refusal(pes, root, "--actions", "metric")
    _, episodes = imported(pes, root, "--actions", "metric", "--rotation", "rotvec")
    assert_true(episodes[0], **SHORT)


def test_a_tool_that_only_its_columns_names_would_tilt_is_questioned(pes, samples):
    state, actions = arrays("rotvec", **SHORT)
    yaws = Rotation.from_rotvec(np.linspace(0.1, 0.7, known.STEPS)[:, None] * [0, 0, 1])
    state[:, 3:6] = (yaws * Rotation.from_rotvec([2.9, 0, 0])).as_rotvec()
    root = named(samples, state, actions, "roll pitch yaw")
    assert "keeps its tilt" in refusal(pes, root, "--actions", "motion")
    imported(pes, root, "--actions", "motion", "--rotation", "rpy")


def test_six_named_columns_need_no_option_only_where_the_actions_show_their_form(pes, samples):
    root = named(samples, *arrays("rot6d", **SHORT), SIX)
    assert_true(imported(pes, root, "--actions", "metric")[1][0], **SHORT)
    assert "rot6d_rows" in refusal(pes, root, "--actions", "motion")


def test_targets_take_the_form_of_their_own_names(pes, samples):
    state, actions = arrays("xyzw", "wxyz", "absolute", **SHORT)
    root = named(samples, state, actions, "qx qy qz qw", "qw qx qy qz")
    assert_true(imported(pes, root, "--actions", "absolute")[1][0], **SHORT)
