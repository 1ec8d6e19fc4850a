"""What a description gives a policy, how its answers are read, and what is refused."""

from contextlib import closing

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pes_models.errors import InputError
from pes_models.exchange.rotations import ROTATIONS, rotations_of, values_of
from pes_models.foreign.description import read_foreign
from pes_models.foreign.framing import Framing
from pes_models.foreign.runtime import ForeignRuntime
from pes_models.robot.actions import ActionSpec
from pes_models.robot.geometry import Pose
from pes_models.robot.observation import Observation
from pes_models.robot.preprocess import Camera
from pes_models.runtime.chunks import PolicyFailure
from tests.support.foreign import DESCRIPTION, Model, creeping, describe

SPEC = ActionSpec(reference="target")
POSE = Pose.from_array([0.4, 0.1, 0.3, 1, 0, 0, 0])
IMAGE = np.arange(24 * 32 * 3, dtype=np.uint8).reshape(24, 32, 3)
SEEN = Observation((IMAGE,), POSE, 0.06, POSE)
FRAME = np.random.default_rng(0).integers(1, 256, (48, 64, 3), np.uint8)
ABSOLUTE = {"kind": "absolute", "reference": None}


def opened(folder, model=None):
    return closing(ForeignRuntime(folder, read_foreign(folder), SPEC, 0, model=model))


@pytest.mark.parametrize("form", ROTATIONS)
def test_each_form_of_a_rotation_is_written_as_it_is_read(form):
    rotation = Rotation.from_rotvec([2.0, -0.7, 0.4])
    for sign in (1, -1):
        row = np.r_[0, 0, 0, values_of(sign * rotation.as_quat(), form)]
        assert rotations_of(row[None], form, "")[0].approx_equal(rotation)


@pytest.mark.parametrize("form", ["xyzw", "wxyz", "rotvec"])
def test_the_state_does_not_jump_as_a_tool_passes_straight_down_nor_with_the_drivers_sign(
    tmp_path, form
):
    state = [{"key": "state", "parts": [form], "near_xyzw": [1, 0, 0, 0]}]
    (state,) = read_foreign(describe(tmp_path, state=state)).state
    quaternions = [sign * np.array([1, 0, 0, w]) for sign in (1, -1) for w in (0.01, -0.01)]
    values = [state.values(Observation((), Pose(quaternion=one), 0)) for one in quaternions]
    assert np.ptp(values, axis=0).max() < 0.05


def test_a_policy_gets_its_keys_layout_units_prompt_and_history(tmp_path):
    camera = DESCRIPTION["cameras"][0] | {"flip": "both", "channels": "first"}
    state = {"key": "s", "parts": ["fingers", "position", "opening"], "opening": [-0.08, 0.08]}
    describe(tmp_path, cameras=[camera], state=[state], prompt="lift it", history=2)
    with opened(tmp_path, model := Model(lambda _: creeping(1))) as runtime:
        runtime.reset()
        runtime.act(SEEN)
        runtime.act(Observation((IMAGE * 0,), POSE, 0.0))
    reset, first, second = model.calls[-3:]
    assert (reset, first.keys(), first["prompt"]) == ("reset", {"image", "s", "prompt"}, "lift it")
    assert first["s"] == pytest.approx(np.tile([0.125, -0.125, 0.4, 0.1, 0.3, 0.25], (2, 1)))
    assert np.array_equal(second["image"][0], IMAGE[::-1, ::-1].transpose(2, 0, 1))
    assert (second["image"][1].any(), second["s"][1, -1], second["s"].dtype) == (False, 1, "f4")


def test_each_fit_frames_the_image_as_its_training_did():
    def prepared(width, height, **how):
        return Framing(name="a", key="a", width=width, height=height, **how).prepare(FRAME)

    assert np.array_equal(prepared(64, 48), FRAME)
    assert np.array_equal(prepared(24, 24, fit="centre"), Camera("a", 24).prepare(FRAME))
    assert np.array_equal(prepared(64, 32, fit="centre"), FRAME[8:40])
    assert np.array_equal(prepared(20, 10, crop=(3, 5, 20, 10)), FRAME[5:15, 3:23])
    assert np.array_equal(
        prepared(32, 32, fit="pad").any(axis=(1, 2)), [0] * 4 + [1] * 24 + [0] * 4
    )
    assert prepared(32, 32, fit="stretch").all()
    with pytest.raises(InputError, match=r"gives 64x48 pixels.*takes 32x32.*`fit`"):
        prepared(32, 32)


GOAL = POSE.moved((0.01, -0.02, 0.005), (0, 0, 0.1))
SIX = 1.05 * values_of(GOAL.quaternion, "rot6d")


@pytest.mark.parametrize(
    ("actions", "row"),
    [
        ({}, [0.01, -0.02, 0.005, 0, 0, 0.1, 1]),
        ({"reference": "observed", "gripper": [1, 0]}, [0.01, -0.02, 0.005, 0, 0, 0.1, 0]),
        ({"rotation": "rpy_deg"}, [0.01, -0.02, 0.005, 0, 0, np.degrees(0.1), 1]),
        (
            {"kind": "delta", "scale": [0.02, 0.2], "reference": "measured", "gripper": [-1, 1]},
            [0.5, -1.3, 0.25, 0, 0, 0.5, 1],
        ),
        (
            ABSOLUTE | {"rotation": "wxyz"},
            [*GOAL.position, *np.roll(-0.97 * GOAL.quaternion, 1), 1],
        ),
        (ABSOLUTE | {"rotation": "rot6d", "gripper": [0.08, 0]}, [*GOAL.position, *SIX, 0.01]),
    ],
)
def test_every_convention_sends_the_arm_to_the_same_pose_and_closes_it(tmp_path, actions, row):
    with opened(describe(tmp_path, actions), Model(lambda _: {"actions": [[row]]})) as runtime:
        action = runtime.act(SEEN)
    target = SPEC.target(action, POSE, POSE)
    assert target.distance_m(GOAL) + target.angle_rad(GOAL) < 1e-5
    assert action[6] > 0.7


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"actions": {"kind": "joint_position"}}, "joint-space actions cannot be run"),
        ({"actions": {"kind": "delta"}}, "goes with the kind delta"),
        ({"actions": {"reference": None}}, "need a `reference`"),
        ({"actions": {"rotation": "quat"}}, "no form of a rotation"),
        ({"actions": {"gripper": None}}, "actions.gripper: Field required"),
        ({"state": [{"key": "s", "parts": ["joints"]}]}, "joint angles cannot be given"),
        ({"state": [{"key": "s", "parts": ["xyzw"]}]}, "near_xyzw: one orientation can be"),
        ({"state": [{"key": "image", "parts": ["position"]}]}, "'image' is used twice"),
        ({"server": "localhost:8000"}, "as in ws://"),
        ({"prompt": "FILL IN"}, r"line \d+: prompt: fill this in"),
        ({"promt": "x"}, "Did you mean 'prompt'"),
    ],
)
def test_a_description_that_leaves_a_doubt_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_foreign(describe(tmp_path, **changes))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (np.zeros((10, 8)), r"shape \(10, 8\).*make 7 values.*joint-space"),
        (np.zeros((0, 7)), "shape"),
        ({"action": np.zeros(7)}, "has no 'actions'.*Did you mean 'action'"),
        ("up", "no array of numbers"),
        (np.full(7, np.nan), "non-finite"),
    ],
)
def test_a_wrong_answer_is_refused_when_the_policy_is_loaded(tmp_path, answer, message):
    with pytest.raises(InputError, match=message):
        opened(describe(tmp_path), Model(lambda _: answer))


@pytest.mark.parametrize(
    ("actions", "row", "message"),
    [
        ({}, [5, 0, 0, 0, 0, 0, 0], "leap by 5.00 m"),
        ({}, [*POSE.position, np.pi, 0, 0, 0], "leap by 0.51 m"),
        (ABSOLUTE, [0.01, 0, 0, 0, 0, 0, 0], "leap by 0.50 m and 3.14 rad"),
        (
            ABSOLUTE | {"rotation": "xyzw"},
            [0, -0.8, 0, -2.4, 0, 1.6, 0.8, 0],
            "no rotation as xyzw",
        ),
        ({"kind": "delta", "scale": [0.05, 0.5]}, [40, 0, 0, 0, 0, 0, 0], "reach 40"),
    ],
)
def test_actions_of_another_unit_or_kind_give_no_motion_and_block_further_trials(
    tmp_path, actions, row, message
):
    with opened(describe(tmp_path, actions), Model(lambda _: row)) as runtime:
        with pytest.raises(InputError, match=message):
            runtime.act(SEEN)
        assert "load the policy again" in runtime.obstacle()


def test_a_wild_answer_after_sound_ones_fails_only_that_attempt(tmp_path):
    with opened(describe(tmp_path), model := Model(lambda _: creeping(1))) as runtime:
        runtime.act(SEEN)
        model.answer = lambda _: creeping(1, 5.0)
        with pytest.raises(PolicyFailure, match="leap"):
            runtime.act(SEEN)
        assert runtime.obstacle() is None


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("class P:\n def reset(self): pass\n def act(self, seen): return [0.0] * 7", None),
        ("class P:\n def reset(self): pass\n def act(self, seen): seen['x']", "line 3: KeyError"),
        ("class P:\n def act(self, seen): pass", "has no method `reset`"),
        ("import no_such_module", "line 1: ModuleNotFoundError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("", "has no attribute 'P'"),
    ],
)
def test_a_class_in_a_file_is_run_only_when_loaded_and_its_errors_say_where(
    pes, tmp_path, monkeypatch, code, message
):
    monkeypatch.syspath_prepend(tmp_path)
    (describe(tmp_path, python="mine.py:P") / "mine.py").write_text(code)
    assert pes.json("info", tmp_path)["kind"] == "foreign"
    if message:
        with pytest.raises(InputError, match=message):
            opened(tmp_path)
    else:
        with opened(tmp_path) as runtime:
            assert runtime.act(SEEN).tolist() == pytest.approx([0] * 6 + [-1])
