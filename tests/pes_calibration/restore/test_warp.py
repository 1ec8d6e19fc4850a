from dataclasses import replace

import cv2
import numpy as np
import pytest

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.remap import LensRemap
from pes_calibration.restore.location import Location, Unsure, ViewLost
from pes_calibration.restore.snapshot import CameraSnapshot
from pes_calibration.restore.warp.fit import fit_warp
from pes_calibration.restore.warp.redrawer import Warp
from pes_models.robot.frame import Frame
from pes_models.robot.preprocess import Camera
from pes_sim.tasks import sim_setup
from tests.support.knocks import (
    LANDMARKS,
    SIZE,
    clip_picture,
    landmark_errors_px,
    sim_error_px,
    sim_picture,
    sim_stored_view,
)
from tests.support.robot_clips import needs_clips

pytestmark = pytest.mark.slow

CAMERA, KNOCKED, SMALL = "agentview", "agentview+pan6+left2", (84, 112)
WALL, TABLE, ARM, BLOCK = (90, 90, 100), (230, 225, 220), (20, 20, 20), (200, 30, 30)


@pytest.fixture(scope="module")
def world():
    from pes_sim.world import World

    with World(sim_setup("stack", [CAMERA])) as world:
        yield world


@pytest.fixture(scope="module")
def old(world):
    return sim_picture(world, CAMERA, 1)


@pytest.fixture(scope="module")
def stored(world):
    return sim_stored_view(world, CAMERA)


def gap(first, second):
    return np.abs(first.astype(int) - second).max(axis=-1)


@pytest.mark.parametrize(
    "knock", ["pan6+left2", "tilt-6+up2", "roll6+back2", "fov60", "pan-6+left2+lighting"]
)
def test_the_table_comes_back_after_a_knock_though_the_objects_have_moved(world, old, knock):
    camera = f"{CAMERA}+{knock}"
    location = fit_warp(old, sim_picture(world, camera, 2))
    assert location.method == "warp"
    assert sim_error_px(world, CAMERA, camera, location) < 1


def test_an_unmoved_camera_is_left_alone(world, old, stored):
    new = sim_picture(world, CAMERA, 2)
    assert fit_warp(old, new).method is None
    assert fit_warp(stored, new).method is None


def test_objects_that_moved_a_little_do_not_pass_for_a_knock(world, old):
    sim_picture(world, CAMERA, 1)
    world.displace_objects((0.01, 0.015))
    assert fit_warp(old, replace(old, color=world.picture(CAMERA, SIZE))).method is None


@pytest.mark.parametrize("move", ["orbit20", "orbit90", "back15"])
def test_a_large_move_is_refused(world, old, move):
    with pytest.raises(Unsure):
        fit_warp(old, sim_picture(world, f"{CAMERA}+{move}", 2))


def test_a_lens_that_loses_much_of_the_view_is_refused(world):
    wide, narrow = (sim_picture(world, name, 1) for name in ("frontview", "frontview+fov35"))
    with pytest.raises(Unsure, match="no longer sees"):
        fit_warp(wide, narrow)


@pytest.mark.parametrize("noise", [0, 255])
def test_a_picture_of_nothing_is_refused(old, noise):
    color = np.random.default_rng(0).integers(0, noise + 1, old.color.shape, np.uint8)
    with pytest.raises(Unsure):
        fit_warp(old, replace(old, color=color))


def test_a_stored_view_is_enough_to_give_the_policy_its_image_back(world, stored):
    new = sim_picture(world, KNOCKED, 2)
    location = fit_warp(stored, new)
    assert sim_error_px(world, CAMERA, KNOCKED, location) < 2
    restored = Warp(stored, new, location, SIZE)(Frame(new.color))
    wanted, before, after = map(
        Camera(CAMERA).prepare, (world.picture(CAMERA, SIZE), new.color, restored)
    )
    assert gap(after, wanted).mean() < gap(before, wanted).mean() / 2


@pytest.mark.parametrize("move", ["orbit10", "orbit-20", "orbit50", "fov60"])
def test_a_stored_view_is_not_fooled_by_a_long_slide_or_another_lens(world, stored, move):
    new = sim_picture(world, f"{CAMERA}+{move}", 2)
    with pytest.raises(Unsure):
        fit_warp(replace(stored, lens=new.lens), new)


@pytest.mark.parametrize(
    ("model", "distortion"),
    [("plumb_bob", [-0.3, 0.1, 0.004, -0.003, 0]), ("equidistant", [-0.1, 0.03, 0, 0])],
)
def test_a_camera_of_another_make_gives_the_old_picture(world, old, model, distortion):
    wide = sim_picture(world, f"{CAMERA}+fov70+pan3", 1)
    matrix = np.array([[400.0, 0, 322], [0, 400, 178], [0, 0, 1]])
    lens = Intrinsics(640, 360, matrix, np.array(distortion), model)
    new = CameraSnapshot(LensRemap(wide.lens, lens)(wide.color), None, lens)
    warp = Warp(old, new, fit_warp(old, new), SMALL)
    wanted = cv2.resize(old.color, SMALL[::-1], interpolation=cv2.INTER_AREA)
    reduced = cv2.resize(new.color, warp.working_size[::-1], interpolation=cv2.INTER_AREA)
    for frame in (new.color, reduced):
        assert gap(warp(Frame(frame)), wanted).mean() < 2


def panned(arm=True, block=True):
    """A scene, and the part of it that is seen after the left 64 columns are lost."""
    scene = np.full((240, 384, 3), TABLE, np.uint8)
    scene[:60] = WALL
    scene[:30, :40] = np.add(WALL, 8)
    if arm:
        scene[90:130, 10:120] = ARM
    if block:
        scene[170:200, 15:45] = BLOCK
    matrix = np.array([[300.0, 0, 160], [0, 300, 120], [0, 0, 1]])
    lens = Intrinsics(320, 240, matrix, np.zeros(5))
    return [CameraSnapshot(scene[:, x : x + 320].copy(), None, lens) for x in (0, 64)]


@pytest.fixture
def warp():
    slide = np.array([[1, 0, -64 / 300], [0, 1, 0], [0, 0, 1]])
    return Warp(*panned(), Location("warp", homography=slide), (240, 320))


def test_what_is_no_longer_seen_shows_old_scenery_but_no_old_arm_or_object(warp):
    empty, live = panned(arm=False, block=False)
    assert gap(warp(Frame(live.color)), empty.color).max() <= 2


def test_old_scenery_does_not_cut_off_something_that_comes_in_from_the_side(warp):
    live = panned()[1].color
    live[140:160, :50] = ARM
    assert (warp(Frame(live))[145:155, :110] == ARM).all()


def test_a_covered_camera_gives_no_picture(warp):
    with pytest.raises(ViewLost, match="Uncover"):
        warp(Frame(np.full((240, 320, 3), 30, np.uint8)))


@needs_clips
@pytest.mark.parametrize(
    ("before", "after", "view"),
    [("lab_01", "lab_02", 0), ("lab_06", "lab_07", 0), ("lab_03", "lab_04", 1)],
)
def test_a_real_table_comes_back_within_two_pixels(before, after, view):
    old, new = clip_picture(before, view), clip_picture(after, view)
    landmarks = LANDMARKS[before, view]
    assert not (landmark_errors_px(old, new, Location(None), landmarks) < 2).all()
    assert landmark_errors_px(old, new, fit_warp(old, new), landmarks).max() < 2


@needs_clips
def test_a_real_table_that_was_cleared_and_laid_again_has_not_moved():
    assert fit_warp(clip_picture("lab_03", 0), clip_picture("lab_04", 0)).method is None


@needs_clips
def test_a_real_slide_too_long_for_a_warp_is_refused():
    with pytest.raises(Unsure, match="too far"):
        fit_warp(clip_picture("lab_02", 0, True), clip_picture("lab_03", 0, True))


@needs_clips
def test_the_other_real_camera_is_not_taken_for_this_one():
    with pytest.raises(Unsure):
        fit_warp(clip_picture("lab_04", 0), clip_picture("lab_04", 1))
