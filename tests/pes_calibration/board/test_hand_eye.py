import functools
from dataclasses import replace

import numpy as np
import pytest
import yaml

from pes_calibration.board.detection import BoardFinder
from pes_calibration.board.hand_eye import fit_hand_eye
from pes_calibration.board.pattern import DEFAULT_BOARD, parse_board
from pes_calibration.board.still_views import StillViews
from pes_calibration.intrinsics import Intrinsics
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from tests.support.calibration import studio
from tests.support.calibration.studio import LENS
from tests.support.calibration.truth import assert_accurate, tools

pytestmark = pytest.mark.slow

BOARD = parse_board(DEFAULT_BOARD)
TRUE_LENS = Intrinsics(640, 480, LENS.matrix, np.array(LENS.distortion))


@functools.cache
def good_views():
    return [BoardFinder(BOARD).find(frame, str(n)) for n, frame in enumerate(studio.shoot()[1])]


def fit(poses, mount="wrist", views=None):
    pairs = zip(views or good_views(), poses, strict=True)
    posed = [replace(view, base_from_tool=pose) for view, pose in pairs]
    return fit_hand_eye(posed, TRUE_LENS, BOARD, mount)


@pytest.mark.parametrize(("mount", "pattern"), [("wrist", "charuco"), ("fixed", "chessboard")])
def test_the_camera_is_within_3_mm_and_half_a_degree(pes, tmp_path, mount, pattern):
    folder = studio.write_images(tmp_path / "views", studio.shoot(pattern)[1])
    studio.write_poses(folder, tools(mount))
    lens, out, board = tmp_path / "lens.yaml", tmp_path / "pose.yaml", f"--board={pattern}:10x7:25"
    pes.json("calibrate", "intrinsics", folder, board, "--out", lens)
    options = ("--mount", mount, "--intrinsics", lens, "--out", out)
    report = pes.json("calibrate", "hand-eye", folder, board, *options)
    assert_accurate(report, mount)
    assert_accurate(yaml.safe_load(out.read_text()), mount)
    assert report["parent_frame"] == {"wrist": "tool", "fixed": "base_link"}[mount]


def test_a_pose_taken_while_the_arm_moved_is_left_out():
    poses = tools("wrist")
    poses[4] = poses[4].moved([0.02, 0.01, 0])
    found = fit(poses)
    assert found.outliers == ["4"]
    assert_accurate(found.parent_from_camera, "wrist")


def test_the_sign_of_a_quaternion_does_not_matter():
    poses = [Pose(p.position, p.quaternion * (-1) ** n) for n, p in enumerate(tools("fixed"))]
    assert_accurate(fit(poses, "fixed").parent_from_camera, "fixed")


@pytest.mark.parametrize(("turn_deg", "advice"), [(0, "hardly turns"), (6, "about one axis only")])
def test_poses_that_cannot_fix_the_camera_are_refused_with_advice(turn_deg, advice):
    sights = [studio.held([0.02 * n, 0, 0.5], [0, 0, turn_deg * n]) for n in range(-5, 6)]
    views = [BoardFinder(BOARD).find(studio.photograph(LENS, sight)) for sight in sights]
    with pytest.raises(InputError, match=f"too similar.*{advice}.*three axes"):
        fit(tools("wrist", sights), views=views)


def test_a_sloppy_arm_gets_a_warning_and_a_worse_one_a_refusal():
    assert not fit(tools("wrist")).warnings
    assert "in doubt by" in fit(studio.shaken(tools("wrist"), 1, 0.0005, 0.05)).warnings[0]
    with pytest.raises(InputError, match="too noisy"):
        fit(studio.shaken(tools("wrist"), 1, 0.002, 0.2))


def test_common_mistakes_are_named():
    with pytest.raises(InputError, match="Pass --mount fixed"):
        fit(tools("fixed"), "wrist")
    with pytest.raises(InputError, match="x, y, z, w"):
        fit([Pose(pose.position, np.roll(pose.quaternion, 1)) for pose in tools("wrist")])
    fitted_to_page = [Pose(0.96 * one.position, one.quaternion) for one in studio.shoot()[0]]
    with pytest.raises(InputError, match=r"squares measure 24\.0 mm, not 25 mm"):
        fit(tools("wrist", fitted_to_page))


def test_a_folder_that_cannot_be_used_is_refused_with_the_cause(pes, tmp_path):
    folder = studio.write_images(tmp_path / "views", studio.shoot()[1][:2])
    bare = ("calibrate", "hand-eye", folder, "--mount", "wrist", "--out", tmp_path / "pose.yaml")
    whole = (*bare, "--intrinsics", LENS.write(tmp_path / "lens.yaml"))
    assert "Pass --intrinsics" in pes.refused(*bare)
    assert "upside down" in pes.refused(*whole, "--board", "chessboard:9x7:25")
    assert "poses.yaml" in pes.refused(*whole)
    studio.write_poses(folder, tools("wrist")[:3])
    assert "names '02.bmp'" in pes.refused(*whole)
    studio.write_poses(folder, [Pose(np.array([400.0, 0, 300]))])
    assert "line 3: views.0.position_m: no arm reaches 500 m" in pes.refused(*whole)
    studio.write_poses(folder, tools("wrist")[:2])
    assert "Too few views: 2" in pes.refused(*whole)
    replace(LENS, width=848).write(tmp_path / "lens.yaml")
    assert "640x480, but the intrinsics are for 848x480" in pes.refused(*whole)


def test_a_live_view_waits_until_board_and_arm_rest_and_is_taken_once():
    picker, frames, poses = (
        StillViews(BoardFinder(BOARD), arm=True),
        studio.shoot()[1],
        tools("wrist"),
    )

    def show(start_s, frame, pose_at):
        for at_s in start_s + np.arange(50) / 50:
            picker.add_pose(pose_at(at_s), at_s)
            if round(at_s * 50) % 10 == 9:
                picker.add_frame(frame, at_s)

    # A late camera still shows the old rest while the arm has set off.
    show(0, frames[0], lambda at_s: poses[0].moved([0.02 * at_s, 0, 0]))
    assert (picker.views, picker.hint) == ([], "the arm does not come to rest")
    show(1, frames[1], lambda _: poses[1])
    show(2, frames[1], lambda _: poses[1])
    (view,) = picker.views
    assert view.base_from_tool.distance_m(poses[1]) < 1e-9
    for at_s in (9.0, 9.2):
        picker.add_frame(frames[2], at_s)
    assert picker.hint == "no robot state is stamped near the images"
