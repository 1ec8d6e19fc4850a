"""However a driver encodes a scene, the policy sees the same."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from pes_calibration.intrinsics import Intrinsics, intrinsics_yaml
from pes_models.errors import InputError
from pes_ros.observation.frames import decode_frame
from pes_ros.observation.preprocessor import ImagePreprocessor
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.loading import load_rig
from tests.support.graph.rigs import write_rig
from tests.support.stand_ins.sensor_feed import image

SCENE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), dtype=np.uint8)
ORANGE = np.full((48, 64, 3), (220, 120, 30), np.uint8)
CAMERA = RigCamera(name="front", size=16, crop=(8, 4, 40, 40))


@pytest.mark.parametrize("padding", [0, 1, 64])
@pytest.mark.parametrize("encoding", ["rgb8", "bgr8", "rgba8", "bgra8"])
def test_channel_order_alpha_and_padded_rows_give_the_same_policy_input(encoding, padding):
    channels = dict(zip("rgb", np.moveaxis(SCENE, -1, 0), strict=True), a=255 - SCENE[..., 0])
    pixels = np.stack([channels[letter] for letter in encoding[:-1]], axis=-1)
    frame, seen = ImagePreprocessor(CAMERA)(image(pixels, encoding, padding))
    np.testing.assert_array_equal(frame, SCENE)
    np.testing.assert_array_equal(seen, CAMERA.input.prepare(SCENE))


@pytest.mark.parametrize(("suffix", "picture", "error"), [(".png", SCENE, 0), (".jpg", ORANGE, 2)])
def test_a_compressed_image_keeps_its_colours(suffix, picture, error):
    data = cv2.imencode(suffix, picture[..., ::-1])[1].tobytes()
    frame = decode_frame(SimpleNamespace(format=f"rgb8; {suffix[1:]} compressed bgr8", data=data))
    assert np.abs(frame.astype(int) - picture).max() <= error


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_a_bayer_image_keeps_its_colours(pattern):
    tile = np.reshape([ORANGE[0, 0, "rgb".index(letter)] for letter in pattern], (2, 2))
    frame = decode_frame(image(np.tile(tile, (24, 32)), f"bayer_{pattern}8", padding=3))
    np.testing.assert_array_equal(frame, ORANGE)


@pytest.mark.parametrize(("encoding", "order"), [("yuv422", "uyvy"), ("yuv422_yuy2", "yuyv")])
def test_a_yuv_image_keeps_its_colours(encoding, order):
    orange = {"y": 136, "u": 74, "v": 178}
    pair = np.array([orange[letter] for letter in order], np.uint8).reshape(2, 2)
    frame = decode_frame(image(np.tile(pair, (48, 32, 1)), encoding, padding=4))
    assert np.abs(frame.astype(int) - ORANGE).max() <= 2


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (image(SCENE[..., :2], "16UC1"), "depth .'16UC1'"),
        (image(SCENE, "rgba8"), "cannot have"),
        (image(SCENE[:, :3, :2], "yuyv"), "cannot have"),
        (image(SCENE[:0]), "cannot have"),
        (image(SCENE[:20]), "does not fit"),
        (SimpleNamespace(format="jpeg", data=b"junk"), "cannot be decoded"),
        (SimpleNamespace(format="jpeg", data=b""), "cannot be decoded"),
    ],
)
def test_an_image_that_cannot_be_used_is_refused_with_the_cause(message, cause):
    with pytest.raises(InputError, match=cause):
        ImagePreprocessor(CAMERA)(message)


def lens(width, height, focal_px, k1=0.0):
    matrix = np.array([[focal_px, 0, width / 2 - 0.5], [0, focal_px, height / 2 - 0.5], [0, 0, 1]])
    return Intrinsics(width, height, matrix, np.array([k1, 0, 0, 0, 0]))


def photograph(camera):
    """Of a wall with smooth coloured stripes."""
    pixels = np.indices((camera.height, camera.width))[::-1].reshape(2, -1).T
    x, y, _ = camera.rays(pixels).T
    colours = 128 + 100 * np.sin(np.stack([12 * x, 12 * y, 9 * (x + y)], axis=-1))
    return colours.reshape(camera.height, camera.width, 3).astype(np.uint8)


def replaced_camera(folder, new, old):
    for name, one in (("new", new), ("old", old)):
        (folder / f"{name}.yaml").write_text(intrinsics_yaml(one, name))
    camera = {"name": "front", "size": 16, "crop": [8, 4, 40, 40]}
    cameras = [camera | {"intrinsics": "new.yaml", "look_like": "old.yaml"}]
    return load_rig(write_rig(folder, cameras=cameras)).cameras[0]


def test_a_replacement_camera_looks_like_the_old_one_within_the_old_crop(tmp_path):
    old, new = lens(64, 48, 60), lens(128, 72, 70, k1=-0.1)
    message, wanted = image(photograph(new)), CAMERA.input.prepare(photograph(old)).astype(int)
    frame, seen = ImagePreprocessor(replaced_camera(tmp_path, new, old))(message)
    assert frame.shape == (48, 64, 3)
    assert np.abs(seen - wanted).max() <= 3
    assert np.abs(ImagePreprocessor(CAMERA)(message)[1] - wanted).mean() > 30


def test_a_replacement_that_sees_too_little_or_runs_in_another_mode_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"'front'.*sees only"):
        ImagePreprocessor(replaced_camera(tmp_path, lens(64, 48, 120), lens(64, 48, 60)))
    with pytest.raises(InputError, match="intrinsics are for 128x72"):
        ImagePreprocessor(replaced_camera(tmp_path, lens(128, 72, 70), lens(64, 48, 60)))(
            image(SCENE)
        )


def test_look_like_without_the_cameras_own_intrinsics_is_refused(tmp_path):
    with pytest.raises(InputError, match="also needs intrinsics"):
        load_rig(write_rig(tmp_path, cameras=[{"name": "front", "look_like": "old.yaml"}]))
