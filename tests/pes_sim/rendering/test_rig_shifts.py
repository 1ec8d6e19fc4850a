import numpy as np
import pytest

from pes_models.robot.camera_shifts import PIXEL_SHIFTS
from pes_ros.observation.preprocessor import ImagePreprocessor
from pes_ros.rig.camera import RigCamera


@pytest.mark.parametrize("shifts", [*PIXEL_SHIFTS, "zoom+mask"])
def test_a_live_camera_with_shifts_sees_what_the_sim_camera_of_its_name_does(world, shifts):
    camera, plain = RigCamera(name="agentview", shifts=shifts), world.picture("agentview", 84)
    live, simulated = ImagePreprocessor(camera).of_frame(plain)[1], world.picture(camera.name, 84)
    if shifts == "noise":
        live_std, sim_std = (np.std(image.astype(int) - plain) for image in (live, simulated))
        assert live_std == pytest.approx(sim_std, rel=0.05)
    else:
        np.testing.assert_array_equal(live, simulated)
