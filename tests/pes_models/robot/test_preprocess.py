import numpy as np
import pytest
from hypothesis import given

from pes_models.errors import InputError
from pes_models.robot.preprocess import Camera, state_vector
from tests.pes_models.robot.test_geometry import poses


def test_without_a_crop_the_policy_sees_the_central_square():
    frame = np.zeros((480, 640, 3), np.uint8)
    frame[:, 80:560] = (10, 20, 30)
    image = Camera("front").prepare(frame)
    assert image.shape == (84, 84, 3)
    assert (image == (10, 20, 30)).all()


def test_a_crop_is_x_y_width_height():
    frame = np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8)
    image = Camera("front", 16, (40, 5, 16, 16)).prepare(frame)
    np.testing.assert_array_equal(image, frame[5:21, 40:56])


def test_a_crop_outside_the_image_is_refused_by_camera():
    with pytest.raises(InputError, match=r"'front'.*64x48"):
        Camera("front", 16, (60, 0, 16, 16)).prepare(np.zeros((48, 64, 3), np.uint8))


@given(poses)
def test_q_and_minus_q_give_the_same_state(pose):
    reference = np.array([0.8, 0.1, 0.3, 0.5])
    flipped = np.concatenate([pose.position, -pose.quaternion])
    np.testing.assert_array_equal(
        state_vector(pose.as_array(), 0.08, reference), state_vector(flipped, 0.08, reference)
    )


def test_the_state_does_not_jump_when_a_downward_grippers_w_changes_sign():
    path = np.array([[0, 0, 1, 1, 0, 0, 1e-4], [0, 0, 1, -1, 0, 0, 1e-4]])
    states = state_vector(path, np.full(2, 0.08), np.array([1.0, 0, 0, 0]))
    np.testing.assert_allclose(states, [[0, 0, 1, 1, 0, 0, 0, 0.04, -0.04]] * 2, atol=1e-3)
