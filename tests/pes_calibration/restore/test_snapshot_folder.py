"""Snapshots as we write them and as people put them together, and how their cameras pair."""

import cv2
import numpy as np
import pytest

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.pairing import pair_cameras
from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_calibration.restore.snapshot_folder import read_snapshot, write_snapshot
from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import SNAPSHOT
from pes_models.robot.geometry import Pose

LENS = Intrinsics(8, 6, np.array([[9.0, 0, 4], [0, 9, 3], [0, 0, 1]]), np.zeros(5))
COLOR = np.random.default_rng(0).integers(0, 255, (6, 8, 3), np.uint8)
DEPTH = np.arange(700, 748, dtype=np.uint16).reshape(6, 8)
CAMERA = CameraSnapshot(COLOR, DEPTH, LENS)


def of(*names, ordered=True):
    return Snapshot(dict.fromkeys(names, CAMERA), ordered)


@pytest.fixture
def by_hand(tmp_path):
    write_snapshot(of("side"), Output(tmp_path / "now", SNAPSHOT))
    (tmp_path / "now/snapshot.json").unlink()
    return tmp_path / "now"


def test_it_comes_back_whole_and_in_order_whatever_its_cameras_are_called(tmp_path):
    names = ["z", "../out", ".hidden", "caméra 1", "snapshot.json", "a+orbit-20"]
    cameras = of(*names).cameras | {"wrist": CameraSnapshot(COLOR, None, LENS, on_wrist=True)}
    pose = Pose().moved((0.1, 0.2, 0.3), (0, 0, 1))
    for force in (False, True):
        write_snapshot(Snapshot(cameras, True, pose, 0.08), Output(tmp_path / "s", SNAPSHOT, force))
    back = read_snapshot(tmp_path / "s")
    assert [path.name for path in tmp_path.iterdir()] == ["s"]
    assert (list(back.cameras), back.ordered, back.gripper_width_m) == (list(cameras), True, 0.08)
    assert back.tool_pose.distance_m(pose) == 0
    assert (back.cameras["wrist"].on_wrist, back.cameras["wrist"].depth_mm) == (True, None)
    np.testing.assert_array_equal(back.cameras["../out"].color, COLOR)
    np.testing.assert_array_equal(back.cameras["../out"].depth_mm, DEPTH)


def test_one_made_by_hand_may_have_alpha_capitals_and_other_files(by_hand):
    (by_hand / "side/color.png").unlink()
    cv2.imwrite(by_hand / "side/Color.PNG", cv2.cvtColor(COLOR, cv2.COLOR_RGB2BGRA))
    (by_hand / "notes").mkdir()
    (by_hand / ".DS_Store").touch()
    back = read_snapshot(by_hand)
    assert (list(back.cameras), back.ordered) == (["side"], False)
    np.testing.assert_array_equal(back.cameras["side"].color, COLOR)


@pytest.mark.parametrize(
    ("name", "image", "message"),
    [
        ("depth.png", COLOR, "a picture of depth"),
        ("depth.png", DEPTH[:3], "aligned to colour"),
        ("depth.png", DEPTH * 10, "in millimetres"),
        ("depth.png", DEPTH // 700, "in millimetres"),
        ("depth.png", DEPTH * 0, "no measurement"),
        ("color.png", COLOR[:3], "calibration for that resolution"),
        ("color.jpg", COLOR, "2 colour pictures"),
    ],
)
def test_a_slip_is_named(by_hand, name, image, message):
    cv2.imwrite(by_hand / "side" / name, image)
    with pytest.raises(InputError, match=message):
        read_snapshot(by_hand)


def test_a_cameras_own_folder_and_a_missing_calibration_are_named(by_hand):
    with pytest.raises(InputError, match="the one above it"):
        read_snapshot(by_hand / "side")
    (by_hand / "side/camera.yaml").unlink()
    with pytest.raises(InputError, match=r"has no camera\.yaml"):
        read_snapshot(by_hand)


@pytest.mark.parametrize(
    ("new", "pairs"),
    [
        (of("b", "a"), {"a": "a", "b": "b"}),
        (of("x", "y"), {"a": "x", "b": "y"}),
        (of("x", "a", ordered=False), {"a": "a", "b": "x"}),
        (of("b"), {"b": "b"}),
    ],
)
def test_cameras_pair_by_name_or_else_by_slot(new, pairs):
    assert pair_cameras(["a", "b"], new) == pairs


@pytest.mark.parametrize("new", [of("x", "y", ordered=False), of("x"), of("a", "x", "y")])
def test_a_pairing_is_never_guessed(new):
    with pytest.raises(InputError, match="Cannot tell which"):
        pair_cameras(["a", "b"], new)
