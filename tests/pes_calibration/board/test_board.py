import re

import cv2
import numpy as np
import pytest

from perception_stitching.cli.commands import calibrate
from pes_calibration.board.detection import BoardFinder
from pes_calibration.board.pattern import DEFAULT_BOARD, parse_board
from pes_calibration.intrinsics import read_intrinsics
from pes_models.errors import InputError
from tests.support.calibration import studio


@pytest.mark.parametrize(
    ("board", "paper", "width_mm"),
    [(DEFAULT_BOARD, "a4", 297), ("chessboard:6x9:22.5", "Letter", 215.9)],
)
def test_a_printed_board_is_found_at_its_true_scale(pes, tmp_path, board, paper, width_mm):
    pes.json("calibrate", "board", "--board", board, "--paper", paper, "--out", tmp_path / "b.png")
    sheet = cv2.imread(str(tmp_path / "b.png"), cv2.IMREAD_GRAYSCALE)
    small = cv2.resize(sheet, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    view = BoardFinder(parse_board(board)).find(small)
    found_mm = view.pixels * 4 * width_mm / sheet.shape[1]
    np.testing.assert_allclose(
        found_mm - found_mm[0], 1000 * (view.points_m - view.points_m[0])[:, :2], atol=0.2
    )
    assert len(view.ids) == len(parse_board(board).corners_m)


def test_the_pdf_page_is_the_size_of_the_paper_and_is_not_replaced(pes, tmp_path):
    out = tmp_path / "board.pdf"
    assert pes.json("calibrate", "board", "--out", out)["board"] == DEFAULT_BOARD
    points = re.search(rb"MediaBox \[ 0 0 (\S+) (\S+)", out.read_bytes()).groups()
    assert [float(side) * 25.4 / 72 for side in points] == pytest.approx([297, 210])
    assert "--force" in pes.refused("calibrate", "board", "--out", out)
    assert calibrate.DEFAULT_BOARD == DEFAULT_BOARD


def test_a_board_is_never_shrunk_to_fit(pes, tmp_path):
    arguments = ("--board", "charuco:10x7:35", "--out", tmp_path / "board.pdf")
    assert "larger --paper" in pes.refused("calibrate", "board", *arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("10x7", "as in charuco:10x7:25"),
        ("chessbord:10x7:25", "Did you mean 'chessboard'"),
        ("charuco:10x7:0.025e0", "not a board"),
        ("charuco:10x7:0.025", "1 to 500 mm"),
        ("charuco:10x7:25:25:4x4_50", "30% to 90%"),
        ("charuco:10x7:25:18:4x4_51", "Did you mean '4x4_50'"),
        ("charuco:20x20:25:18:4x4_50", "more markers"),
    ],
)
def test_a_mistyped_board_is_refused_with_advice(name, advice):
    with pytest.raises(InputError, match=advice):
        BoardFinder(parse_board(name))


@pytest.mark.parametrize("pattern", ["charuco", "chessboard"])
@pytest.mark.parametrize("roll_deg", [10, 100, 190])
def test_corners_keep_their_ids_however_the_board_is_turned(pattern, roll_deg):
    sight = studio.held([0, 0, 0.5], [15, 10, roll_deg])
    frame = studio.photograph(studio.LENS, sight, studio.printed(pattern))
    view = BoardFinder(parse_board(f"{pattern}:10x7:25")).find(frame)
    true = studio.LENS.pixels(sight.rotation.apply(view.points_m) + sight.position)
    assert np.abs(view.pixels - true).max() < 0.4


def test_a_bought_board_in_the_older_layout_is_found():
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_100)
    bought = cv2.aruco.CharucoBoard((11, 8), 20.0, 15.0, markers)
    bought.setLegacyPattern(True)
    picture = cv2.GaussianBlur(bought.generateImage((700, 520), marginSize=20), (0, 0), 1)
    view = BoardFinder(parse_board("ChArUco:11x8:20:15:DICT_5X5_100")).find(picture)
    np.testing.assert_allclose(view.pixels, 19.5 + view.points_m[:, :2] * 3000, atol=0.3)


def test_part_of_a_miscounted_chessboard_does_not_pass_for_the_board():
    frame = studio.shoot("chessboard")[1][0]
    assert BoardFinder(parse_board("chessboard:9x6:25")).find(frame) is None


def chessboard_photograph(centre_m, turn_deg=(15, 10, 10)):
    sight = studio.held(centre_m, turn_deg)
    frame = studio.photograph(studio.LENS, sight, studio.printed("chessboard"))
    return sight, frame[..., 0]


def test_a_small_chessboard_against_a_plain_wall_is_found():
    sight, frame = chessboard_photograph([0, 0, 0.5])
    small = cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    view = BoardFinder(parse_board("chessboard:10x7:25")).find(
        np.pad(small, 200, constant_values=250)
    )
    true = studio.LENS.pixels(sight.rotation.apply(view.points_m) + sight.position)
    assert np.abs(view.pixels - (true / 2 + 199.75)).max() < 0.4


@pytest.mark.parametrize(("board", "x_m"), [("10x7", 0.21), ("9x6", 0.0)])
def test_part_of_a_chessboard_serves_a_lens_but_never_a_pose(tmp_path, board, x_m):
    _, frame = chessboard_photograph([x_m, 0, 0.5])
    board = parse_board(f"chessboard:{board}:25")
    assert BoardFinder(board).find(frame) is None
    view = BoardFinder(board, any_part=True).find(frame)
    lens = read_intrinsics(studio.LENS.write(tmp_path / "lens.yaml"))
    assert np.abs(view.misses_px(lens, view.camera_from_board(lens))).max() < 0.4
