import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pes_models.robot.geometry import Pose

vectors = st.tuples(*[st.floats(-1.7, 1.7)] * 3).map(np.array)
poses = st.builds(lambda at, turn: Pose(at, Rotation.from_rotvec(turn).as_quat()), vectors, vectors)


def same(first, second):
    return first.distance_m(second) < 1e-9 and first.angle_rad(second) < 1e-9


@given(poses, poses)
def test_composition_agrees_with_homogeneous_matrices(first, second):
    def matrix(pose):
        return np.block([[pose.rotation.as_matrix(), pose.position[:, None]], [np.eye(4)[3]]])

    np.testing.assert_allclose(matrix(first @ second), matrix(first) @ matrix(second), atol=1e-9)


@given(poses)
def test_a_pose_and_its_inverse_cancel(pose):
    assert same(pose @ pose.inverse(), Pose())
    assert same(pose.inverse() @ pose, Pose())


@given(poses, poses)
def test_moving_by_the_offset_reaches_the_other_pose(start, goal):
    assert same(start.moved(*start.offset_to(goal)), goal)


@given(poses, poses)
def test_the_angle_is_the_shortest_turn_whatever_the_quaternions_sign(first, second):
    expected = (first.rotation.inv() * second.rotation).magnitude()
    flipped = Pose(second.position, -second.quaternion)
    assert first.angle_rad(second) == pytest.approx(expected, abs=1e-7)
    assert first.angle_rad(flipped) == pytest.approx(expected, abs=1e-7)


@given(poses, poses, st.floats(0, 1), st.floats(0, 1))
def test_a_step_toward_a_goal_goes_straight_and_as_far_as_allowed(start, goal, max_m, max_rad):
    step = start.toward(goal, max_m, max_rad)
    for measure, limit in ((Pose.distance_m, max_m), (Pose.angle_rad, max_rad)):
        whole = measure(start, goal)
        assert measure(start, step) == pytest.approx(min(whole, limit), abs=1e-7)
        assert measure(step, goal) == pytest.approx(max(whole - limit, 0), abs=1e-7)


def test_a_turn_is_about_the_parents_axes():
    down = Pose.from_array([0, 0, 1, 1, 0, 0, 0])
    turned = down.moved([0, 0, 0], [0, 0, np.pi / 2])
    np.testing.assert_allclose(turned.rotation.apply([1, 0, 0]), [0, 1, 0], atol=1e-12)


@pytest.mark.parametrize(
    "values", [[np.nan, 0, 0, 0, 0, 0, 1], [0, np.inf, 0, 0, 0, 0, 1], [0] * 7, [0] * 6 + [1.01]]
)
def test_non_finite_values_and_non_unit_quaternions_are_invalid(values):
    assert Pose().is_valid()
    assert not Pose.from_array(values).is_valid()
