import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pes_models.errors import InputError
from pes_models.robot.actions import ActionSpec, gripper_closes
from pes_models.robot.geometry import Pose
from tests.pes_models.robot.test_geometry import poses, same

deltas = st.tuples(*[st.floats(-1, 1)] * 6)


@given(deltas, st.booleans(), poses, poses, st.sampled_from(["measured", "target"]))
def test_an_action_survives_the_way_to_a_target_and_back(delta, closed, measured, last, reference):
    spec = ActionSpec(reference=reference)
    action = np.array([*delta, 1 if closed else -1])
    target = spec.target(action, measured, last)
    np.testing.assert_allclose(spec.action(target, closed, measured, last), action, atol=1e-6)


@given(poses, poses)
def test_a_zero_action_asks_for_the_reference_pose(measured, last):
    assert same(ActionSpec(reference="measured").target(np.zeros(7), measured, last), measured)
    assert same(ActionSpec(reference="target").target(np.zeros(7), measured, last), last)


def test_an_action_out_of_range_moves_no_further_than_the_scale():
    target = ActionSpec().target(np.array([9, 0, 0, 0, 0, -9, 0]), Pose(), Pose())
    assert (target.distance_m(Pose()), target.angle_rad(Pose())) == pytest.approx((0.05, 0.5))


def test_the_gripper_keeps_its_state_near_zero():
    assert [gripper_closes(value, False) for value in (-1, -0.1, 0.1, 1)] == [0, 0, 0, 1]
    assert [gripper_closes(value, True) for value in (-1, -0.1, 0.1, 1)] == [0, 1, 1, 1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"position_scale_m": 0.02}, "scales"),
        ({"rotation_scale_rad": 0.1}, "scales"),
        ({"rate_hz": 10.0}, "rates"),
        ({"reference": "target"}, "references"),
    ],
)
def test_actions_that_mean_different_things_are_not_mixed(change, cause):
    with pytest.raises(InputError, match=f"{cause} differ: the rig .* the policy"):
        ActionSpec().require_same(ActionSpec(**change), "the rig", "the policy")
