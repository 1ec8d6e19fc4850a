"""The layouts are those of camera_calibration, camera_calibration_parsers, ros2cli and Kalibr."""

import io
import tarfile
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml

from pes_calibration.intrinsics import read_intrinsics
from pes_models.errors import InputError
from tests.support.calibration.studio import FISHEYE, LENS
from tests.support.calibration.truth import POINTS, RATIONAL

RADTAN = replace(LENS, distortion=(*LENS.distortion[:4], 0.0))
OTHER = replace(RADTAN, fx=400.0)
LOST = "A message was lost!!!\n\ttotal count change:1\n\ttotal count: 1---\n"
UNPUBLISHED = "WARNING: topic [/side/camera_info] does not appear to be published yet\n"


def ost_txt(lens, name="narrow_stereo", title="# oST version 5.0 parameters"):
    def rows(matrix):
        return "\n".join(" ".join(f"{value:8f}" for value in row) for row in matrix)

    parts = [title, "[image]", f"width\n{lens.width}", f"height\n{lens.height}", f"[{name}]"]
    parts += [f"camera matrix\n{rows(lens.matrix)}", f"distortion\n{rows([lens.distortion])}"]
    parts += [f"rectification\n{rows(np.eye(3))}", f"projection\n{rows(np.eye(3, 4))}"]
    return "\n\n".join(parts) + "\n"


def ost_yaml(lens):
    matrix = np.array2string(lens.matrix, separator=", ", suppress_small=True)
    data = matrix.replace("[", "").replace("]", "").replace("\n", "\n        ")
    return (
        f"image_width: {lens.width}\nimage_height: {lens.height}\ncamera_name: narrow_stereo\n"
        f"camera_matrix:\n  rows: 3\n  cols: 3\n  data: [{data}]\ndistortion_model: {lens.model}\n"
        f"distortion_coefficients:\n  rows: 1\n  data: {list(lens.distortion)}\n"
    )


def echo(lens, ros=2, flow=False, binning=0, **roi):
    d, k = "dk" if ros == 2 else "DK"
    message = {"header": {"stamp": {"sec": 1}, "frame_id": ""}}
    message |= {"height": lens.height, "width": lens.width, "distortion_model": lens.model}
    message |= {d: list(lens.distortion), k: lens.matrix.ravel().tolist()}
    message |= {"binning_x": binning, "binning_y": binning, "roi": roi | {"do_rectify": False}}
    text = yaml.safe_dump(message, sort_keys=False, default_flow_style=None if flow else False)
    return f"{text}---\n" if ros == 2 else f"{text}---\n".replace("header:", "header: ")


def kalibr(lens, topic="/side/image_raw", **changes):
    return {
        "cam_overlaps": [],
        "camera_model": "pinhole",
        "distortion_coeffs": list(lens.distortion[:4]),
        "distortion_model": "radtan" if lens.model == "plumb_bob" else "equidistant",
        "intrinsics": [lens.fx, lens.fy, lens.cx, lens.cy],
        "resolution": [lens.width, lens.height],
        "rostopic": topic,
    } | changes


def camchain(*cameras):
    return yaml.safe_dump({f"cam{index}": one for index, one in enumerate(cameras)})


def written(folder, text, name="lens.yaml"):
    (folder / name).write_text(text)
    return folder / name


def archived(folder, **texts):
    with tarfile.open(folder / "calibrationdata.tar.gz", "w:gz") as archive:
        for name, text in {"left-0000.png": "", **texts, "ost.txt": ""}.items():
            member = tarfile.TarInfo(name if "." in name else f"{name}.yaml")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return folder / "calibrationdata.tar.gz"


def assert_is(read, lens):
    assert (read.width, read.height, read.model) == (lens.width, lens.height, lens.model)
    np.testing.assert_allclose(read.project(POINTS), lens.pixels(POINTS), atol=1e-3)


@pytest.mark.parametrize("lens", [LENS, RATIONAL, FISHEYE], ids=lambda lens: lens.model)
@pytest.mark.parametrize(
    "write",
    [
        ost_yaml,
        lambda lens: ost_yaml(lens).replace("distortion_model", "camera_model"),
        ost_txt,
        lambda lens: f"D = {list(lens.distortion)}\nNone\n{ost_txt(lens)}".replace("\n", "\r\n"),
        lambda lens: LOST + echo(lens),
        lambda lens: UNPUBLISHED + echo(lens) + LOST + echo(lens) + echo(lens)[:150] + "^C",
        lambda lens: "$ ros2 topic echo --flow-style /side/camera_info\n" + echo(lens, flow=True),
        lambda lens: "WARNING: no messages received\n" + 2 * echo(lens, ros=1, flow=True),
        lambda lens: 5000 * echo(lens),
    ],
)
def test_what_ros_writes_gives_the_lens(tmp_path, lens, write):
    assert_is(read_intrinsics(written(tmp_path, write(lens))), lens)


def test_an_archive_of_camera_calibration_gives_the_lens(tmp_path):
    assert_is(read_intrinsics(archived(tmp_path, ost=ost_yaml(FISHEYE))), FISHEYE)
    (cut := tmp_path / "cut.tar.gz").write_bytes(archived(tmp_path).read_bytes()[:60])
    with pytest.raises(InputError, match="truncated"):
        read_intrinsics(cut)


@pytest.mark.parametrize("suffix", ["xml", "json"])
def test_opencv_s_other_layouts_give_the_lens(tmp_path, suffix):
    storage = cv2.FileStorage(str(tmp_path / f"lens.{suffix}"), cv2.FILE_STORAGE_WRITE)
    storage.write("calibration_time", "Tue 1 Dec 10:00:00 2026")
    storage.write("image_width", LENS.width)
    storage.write("image_height", LENS.height)
    storage.write("camera_matrix", LENS.matrix)
    storage.write("distortion_coefficients", np.array(LENS.distortion))
    storage.release()
    assert_is(read_intrinsics(tmp_path / f"lens.{suffix}"), LENS)


@pytest.mark.parametrize("lens", [RADTAN, FISHEYE], ids=lambda lens: lens.model)
def test_a_camchain_gives_the_camera_on_the_topic(tmp_path, lens):
    assert_is(read_intrinsics(written(tmp_path, camchain(kalibr(lens))), "/renamed"), lens)
    omni = kalibr(OTHER, "/top/image_raw", camera_model="omni")
    path = written(tmp_path, camchain(omni, kalibr(lens)))
    assert_is(read_intrinsics(path, "/side/image_raw/compressed"), lens)


def test_one_of_several_cameras_is_never_guessed(tmp_path):
    pair = ost_txt(OTHER, "narrow_stereo/left") + ost_txt(RADTAN, "narrow_stereo/right")
    for path, name in (
        (written(tmp_path, camchain(kalibr(OTHER, "/a"), kalibr(RADTAN, "/b"))), "cam1"),
        (written(tmp_path, pair, "ost.txt"), "right"),
        (archived(tmp_path, left=ost_yaml(OTHER), right=ost_yaml(RADTAN)), "right"),
    ):
        for source in (path, f"{path}#third"):
            with pytest.raises(InputError, match=f"several cameras: .*{name}"):
                read_intrinsics(source, "/c")
        assert_is(read_intrinsics(f"{path}#{name}", "/a"), RADTAN)


def test_binning_and_a_region_give_the_lens_of_the_published_images(tmp_path):
    text = echo(LENS, binning=2, x_offset=100, y_offset=40, width=400, height=300)
    read = read_intrinsics(written(tmp_path, text))
    assert (read.width, read.height) == (200, 150)
    np.testing.assert_allclose(read.project(POINTS), (LENS.pixels(POINTS) - (100, 40)) / 2)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (camchain(kalibr(RADTAN, camera_model="ds")), "'ds' is not supported"),
        (camchain(kalibr(RADTAN, distortion_model="fov")), "'fov'"),
        (camchain(kalibr(RADTAN, intrinsics=[1, 2, 3])), "fu, fv"),
        (echo(LENS) + echo(OTHER), "different lenses"),
        (echo(LENS, width=700), "roi"),
        (ost_txt(FISHEYE, title="# Camera intrinsics"), "both a fisheye"),
        ("<opencv_storage>", "not valid XML"),
    ],
)
def test_a_calibration_that_cannot_be_used_is_refused_with_the_cause(tmp_path, text, named):
    with pytest.raises(InputError, match=named):
        read_intrinsics(written(tmp_path, text))
