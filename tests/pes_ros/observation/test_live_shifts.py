"""A rig camera's `shifts`."""

import numpy as np
import pytest

from pes_models.errors import InputError
from pes_models.robot.camera_shifts import PIXEL_SHIFTS, shift_pixels
from pes_ros.observation.preprocessor import ImagePreprocessor
from pes_ros.rig.loading import load_rig
from pes_sim.rendering.cameras import parse_camera
from tests.pes_ros.observation.test_assembler import PICTURE, sample
from tests.support.graph.rigs import CAMERA, make_rig, write_rig


def side(**values):
    return [{"name": "side", **CAMERA, **values}]


@pytest.mark.parametrize("shift", PIXEL_SHIFTS)
def test_the_shift_is_made_on_the_policys_image_wherever_the_crop_lies(shift):
    crop = [20, 4, 40, 40]
    plain = sample(make_rig(cameras=side(crop=crop))).images["side"]
    rig = make_rig(cameras=side(crop=crop, shifts=[shift]))
    seen = sample(rig).images[f"side+{shift}"]
    assert not np.array_equal(seen, plain)
    np.testing.assert_array_equal(seen, shift_pixels(plain, [shift]))
    np.testing.assert_array_equal(seen, ImagePreprocessor(rig.cameras[0])(PICTURE)[1])


def test_guides_and_overlays_line_up_with_the_shifted_image():
    (camera,) = make_rig(cameras=side(crop=[20, 4, 32, 32], shifts="zoom+mask")).cameras
    frame, image = ImagePreprocessor(camera)(PICTURE)
    np.testing.assert_array_equal(camera.input.prepare(frame), image)


@pytest.mark.parametrize("written", [["zoom", "Blur"], "zoom+blur", "zoom, blur"])
def test_shifts_join_the_stored_name_and_leave_the_topic(tmp_path, written):
    rig = load_rig(write_rig(tmp_path, cameras=side(shifts=written)))
    assert rig.setup.camera_names == ("side+zoom+blur",)
    assert rig.cameras[0].image_topic == "cameras/side/image_raw"


@pytest.mark.parametrize(
    ("written", "cause"),
    [("blurr", "Did you mean 'blur'"), ("orbit50", "no pixel shift"), ("blur+blur", "twice")],
)
def test_a_wrong_shift_is_refused_with_its_line(tmp_path, written, cause):
    with pytest.raises(InputError, match=rf"line \d+.*{cause}"):
        load_rig(write_rig(tmp_path, cameras=side(shifts=written)))


@pytest.mark.parametrize("simulated", [True, False], ids=["simulated", "rehearsed"])
@pytest.mark.parametrize(
    ("camera", "views"),
    [
        ({"name": "agentview", "shifts": "blur"}, []),
        ({"name": "agentview+blur", "shifts": "blur"}, []),
        ({"name": "side", "sim_view": "agentview+blur+orbit20", "shifts": "blur"}, []),
        ({"name": "side", "sim_view": "agentview+blur"}, []),
        ({"name": "agentview", "shifts": "blur"}, ["sideview+blur"]),
    ],
)
def test_simulator_and_assembly_together_make_a_shift_once(tmp_path, simulated, camera, views):
    path = write_rig(tmp_path, simulated=simulated, cameras=[camera])
    (loaded,) = load_rig(path, sim=True, views=views).cameras
    drawn = parse_camera(loaded.sim_view or loaded.name)
    assert drawn.pixel_shifts + loaded.shifts == ("blur",)
