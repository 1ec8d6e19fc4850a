import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pes_models.robot.geometry import Pose


@pytest.mark.parametrize("size_rad", [0.0, 1e-9, 0.1, 3.0])
def test_pose_arithmetic_agrees_with_scipy(size_rad):
    random = np.random.default_rng(0)
    for _ in range(25):
        quaternion = Rotation.random(random_state=random).as_quat()
        pose = Pose(random.normal(size=3), quaternion)
        shift, rotvec = random.normal(size=3), size_rad * random.normal(size=3)
        turn = Rotation.from_rotvec(rotvec)
        other = pose.moved(shift, rotvec)
        assert other.rotation.approx_equal(turn * pose.rotation, atol=1e-12)
        for sign in (1, -1):
            _, found = pose.offset_to(Pose(other.position, sign * other.quaternion))
            assert np.allclose(found, turn.as_rotvec(), rtol=0, atol=1e-12)
        both, back = pose @ other, pose.inverse()
        assert both.rotation.approx_equal(pose.rotation * other.rotation, atol=1e-12)
        assert np.allclose(both.position, pose.position + pose.rotation.apply(other.position))
        assert back.rotation.approx_equal(pose.rotation.inv(), atol=1e-12)
        assert np.allclose(back.position, -pose.rotation.inv().apply(pose.position))
