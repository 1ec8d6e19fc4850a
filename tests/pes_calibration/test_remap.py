from dataclasses import replace

import cv2
import numpy as np
import pytest

from pes_calibration.intrinsics import read_intrinsics
from pes_calibration.remap import LensRemap
from pes_models.errors import InputError
from pes_models.robot.preprocess import Camera
from tests.support.calibration import studio
from tests.support.calibration.studio import FISHEYE, LENS

OLD = studio.Lens(320, 240, 305.0, 303.0, 161.0, 118.0, (0.1, -0.1, 0.0, 0.001, 0.0))
SIGHT = studio.held([0.01, 0, 0.3], [20, -10, 5])


def remap(tmp_path, new, old):
    return LensRemap(*(read_intrinsics(lens.write(tmp_path / "lens.yaml")) for lens in (new, old)))


def difference(first, second):
    """Between the policy's inputs, in grey levels."""
    return cv2.absdiff(*map(Camera("side").prepare, (first, second))).mean()


@pytest.mark.parametrize("new", [LENS, FISHEYE], ids=["finer", "fisheye"])
def test_a_replacement_camera_gives_nearly_the_old_policy_input(pes, tmp_path, new):
    folder = studio.write_images(tmp_path / "images", studio.shoot("charuco", new)[1])
    pes.json(
        "calibrate", "intrinsics", folder, "--model", new.model, "--out", tmp_path / "new.yaml"
    )
    lenses = map(read_intrinsics, (tmp_path / "new.yaml", OLD.write(tmp_path / "old.yaml")))
    convert = LensRemap(*lenses)
    before, after = studio.photograph(OLD, SIGHT), studio.photograph(new, SIGHT, seed=1)
    assert convert.shortfall() is None
    assert difference(before, remap(tmp_path, new, OLD)(after)) < 3
    # On this board's many edges, a measured centre that is half a pixel off already shows.
    assert difference(before, convert(after)) < difference(before, after) / 8


def test_the_same_lens_changes_nothing(tmp_path):
    frame = studio.photograph(LENS, SIGHT)
    np.testing.assert_array_equal(remap(tmp_path, LENS, LENS)(frame), frame)


def test_a_narrower_camera_says_how_much_of_the_view_it_lacks(tmp_path):
    old = replace(OLD, distortion=(0.0,) * 5)
    convert = remap(tmp_path, replace(old, fx=2 * old.fx, fy=2 * old.fy), old)
    assert "only 25% of the old camera's view" in convert.shortfall()
    assert convert.shortfall((110, 70, 100, 100)) is None
    frame = convert(np.full((240, 320, 3), 200, np.uint8))
    assert (frame[0, 0, 0], frame[120, 160, 0]) == (0, 200)


def test_rays_that_a_polynomial_folds_into_the_image_count_as_unseen(tmp_path):
    folding = replace(LENS, distortion=(-0.25, 0.0, 0.0, 0.0, 0.0))
    frame = remap(tmp_path, folding, FISHEYE)(np.full((480, 640, 3), 200, np.uint8))
    assert not frame[:, :80].any()
    assert frame[244, 316].all()


def test_fine_detail_is_averaged_and_not_aliased(tmp_path):
    stripes = np.tile(np.array([0, 255], np.uint8), (480, 320))
    coarse = studio.Lens(160, 120, 160.0, 160.0, 80.0, 60.0, LENS.distortion)
    assert remap(tmp_path, LENS, coarse)(stripes).std() < 25


def test_a_frame_of_another_size_is_refused(tmp_path):
    with pytest.raises(InputError, match="1280x720, but the intrinsics are for 640x480"):
        remap(tmp_path, LENS, OLD)(np.zeros((720, 1280, 3), np.uint8))
