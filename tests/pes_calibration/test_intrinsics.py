from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml

from pes_calibration.intrinsics import read_intrinsics
from pes_models.errors import InputError
from tests.support.calibration import studio
from tests.support.calibration.studio import FISHEYE, LENS
from tests.support.calibration.truth import POINTS, RATIONAL

pytestmark = pytest.mark.slow


def command(tmp_path, frames):
    folder = studio.write_images(tmp_path / "images", frames)
    return "calibrate", "intrinsics", folder, "--out", tmp_path / "lens.yaml"


@pytest.mark.parametrize(
    ("pattern", "lens", "model"),
    [
        ("charuco", LENS, "plumb_bob"),
        ("charuco", LENS, "rational_polynomial"),
        ("chessboard", LENS, "plumb_bob"),
        ("charuco", FISHEYE, "equidistant"),
    ],
)
def test_the_focal_length_is_within_one_percent(pes, tmp_path, pattern, lens, model):
    arguments = command(tmp_path, studio.shoot(pattern, lens)[1])
    report = pes.json(*arguments, "--board", f"{pattern}:10x7:25", "--model", model)
    assert report["focal_px"] == pytest.approx([lens.fx, lens.fy], rel=0.01)
    written = read_intrinsics(tmp_path / "lens.yaml")
    assert np.abs(written.project(POINTS) - lens.pixels(POINTS)).max() < 2
    assert set(yaml.safe_load((tmp_path / "lens.yaml").read_text())) == {
        *("image_width", "image_height", "camera_name", "camera_matrix", "distortion_model"),
        *("distortion_coefficients", "rectification_matrix", "projection_matrix"),
    }


def test_a_bent_board_and_an_empty_image_are_left_out_by_name(pes, tmp_path):
    frames = studio.shoot()[1]
    rows, columns = np.indices((480, 640), dtype=np.float32)
    frame = studio.photograph(LENS, studio.held([0, 0, 0.45]))
    bent = cv2.remap(frame, columns + 3 * np.sin(rows / 30), rows, cv2.INTER_LINEAR)
    report = pes.json(*command(tmp_path, [*frames, bent, np.zeros_like(bent)]))
    assert (report["outliers"], report["without_board"]) == (["14.bmp"], ["15.bmp"])
    assert report["focal_px"][0] == pytest.approx(LENS.fx, rel=0.01)


def test_too_few_or_repeated_views_are_refused_with_advice(pes, tmp_path):
    frames = studio.shoot()[1]
    few = pes.refused(*command(tmp_path, frames[:5]))
    assert "Too few views: 5" in few
    assert "tilted" in few
    assert "only 3 of 12 differ" in pes.refused(*command(tmp_path, frames[:3] * 4))
    assert not (tmp_path / "lens.yaml").exists()


@pytest.mark.parametrize(
    ("sights", "advice"),
    [
        (studio.waved(12, tilt_deg=2), "tilt varies by"),
        (
            studio.waved(16, reach=(0.03, 0.02), distance_m=(0.5, 0.7)),
            "never shows at the top left",
        ),
    ],
)
def test_similar_views_are_refused_with_advice(pes, tmp_path, sights, advice):
    frames = [studio.photograph(LENS, sight) for sight in sights]
    assert advice in pes.refused(*command(tmp_path, frames))


def test_a_folder_that_cannot_be_used_is_refused_with_the_cause(pes, tmp_path):
    frames = studio.shoot()[1]
    assert "holds no images" in pes.refused(*command(tmp_path, []))
    arguments = command(tmp_path, [frames[0], frames[1][:, :600]])
    assert "01.bmp is 600x480, but 00.bmp is 640x480" in pes.refused(*arguments)
    assert "counting squares" in pes.refused(*arguments, "--board", "charuco:9x6:25")
    (tmp_path / "images" / "02.png").write_bytes(b"")
    assert "02.png is not an image" in pes.refused(*arguments)


@pytest.mark.parametrize("lens", [LENS, RATIONAL, FISHEYE], ids=lambda lens: lens.model)
def test_ros_and_opencv_files_give_the_same_lens(tmp_path, lens):
    storage = cv2.FileStorage(str(tmp_path / "opencv.yml"), cv2.FILE_STORAGE_WRITE)
    padded = np.pad(lens.distortion, (0, 6 if lens is RATIONAL else 0))
    storage.write("image_width", lens.width)
    storage.write("image_height", lens.height)
    storage.write("fisheye_model", int(lens is FISHEYE))
    storage.write("camera_matrix", lens.matrix)
    storage.write("distortion_coefficients", padded[:, None])
    storage.release()
    message = {"width": 640, "height": 480, "distortion_model": lens.model}
    message |= {"k": lens.matrix.ravel().tolist(), "d": list(lens.distortion)}
    (tmp_path / "echo.yaml").write_text(f"{yaml.safe_dump(message)}---\n", encoding="utf-16")
    for path in (
        lens.write(tmp_path / "ros.yaml"),
        tmp_path / "opencv.yml",
        tmp_path / "echo.yaml",
    ):
        read = read_intrinsics(path)
        assert (read.width, read.height, read.model) == (640, 480, lens.model)
        np.testing.assert_allclose(read.project(POINTS), lens.pixels(POINTS), atol=1e-6)
        np.testing.assert_allclose(read.rays(lens.pixels(POINTS)), POINTS, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"model": "double_sphere"}, "Valid choices: plumb_bob"),
        ({"model": "", "distortion": (0.1, 0, 0, 0)}, "both a fisheye and an ordinary lens"),
        ({"model": "equidistant", "distortion": (0.1,) * 5}, "4 distortion coefficients, not 5"),
        ({"fx": 0.0}, "positive focal lengths"),
        ({"fx": float("nan")}, "camera_matrix.0"),
        ({"width": 320}, "outside the 320x480 image"),
    ],
)
def test_a_lens_that_cannot_be_trusted_is_refused_with_the_cause(tmp_path, change, advice):
    with pytest.raises(InputError, match=advice):
        read_intrinsics(replace(LENS, **change).write(tmp_path / "lens.yaml"))


@pytest.mark.parametrize("content", [b"", b"[1, 2]", b"a: [", b"\xff\x00", b"image_width: 640"])
def test_another_file_is_refused_by_name(tmp_path, content):
    (tmp_path / "other.yaml").write_bytes(content)
    with pytest.raises(InputError, match=r"other\.yaml"):
        read_intrinsics(tmp_path / "other.yaml")
