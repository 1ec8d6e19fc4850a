from dataclasses import replace
from itertools import permutations

import cv2
import numpy as np
import pytest

from perception_stitching.operations.sim_snapshot import FRAME_SIZE, sim_snapshot
from pes_calibration.restore.location import Unsure
from pes_calibration.restore.pairing import pair_cameras
from pes_calibration.restore.registration.rigid import apart, from_pose
from pes_calibration.restore.relocate import locate_camera
from pes_calibration.restore.snapshot_folder import read_snapshot
from pes_sim.placements import unseen_placement
from pes_sim.rendering.cameras import WRIST_CAMERA
from pes_sim.tasks import sim_setup
from pes_sim.world import World
from tests.support.relocation import SHELF, only, shelf_truth

pytestmark = pytest.mark.slow

HOME, OTHER, MOVED = "agentview", "frontview", "agentview+orbit50"


@pytest.fixture(scope="module")
def world():
    with World(sim_setup("lift", [HOME])) as world:
        yield world


@pytest.fixture(scope="module")
def both(world):
    return sim_snapshot(world, [OTHER, HOME], 0)


@pytest.fixture(scope="module")
def old(both):
    return only(both, HOME)


def locate(old, new, name=HOME):
    return locate_camera(old, new, pair_cameras(list(old.cameras), new), name)


def assert_near(pose, world, camera, limit_m=0.005, limit_deg=0.5, home=HOME):
    truth = from_pose(world.camera_pose(home).inverse() @ world.camera_pose(camera))
    distance_m, angle_deg = apart(pose, truth)
    assert distance_m < limit_m
    assert angle_deg < limit_deg


def with_arm_elsewhere(world, cameras):
    snapshot = sim_snapshot(world, cameras, 1)
    goal = world.pose().moved((0.08, 0.12, -0.08), (0, 0, 0.4))
    for _ in range(20):
        world.step(goal, closed=False)
    views = {}
    for name, camera in snapshot.cameras.items():
        color, depth_mm = world.frame_with_depth(name, FRAME_SIZE)
        views[name] = replace(camera, color=color, depth_mm=depth_mm)
    return replace(snapshot, cameras=views, tool_pose=world.pose())


@pytest.mark.parametrize("shifts", ["+orbit-65", "+orbit55+up15+tilt4+roll10+fov60", "+pan1"])
def test_a_moved_camera_is_found_though_the_cube_moved_too(world, old, shifts):
    found = locate(old, sim_snapshot(world, [HOME + shifts], 1))
    assert found.method == "depth"
    assert_near(found.old_from_new, world, HOME + shifts)


def test_the_same_snapshots_give_the_same_pose(world, old):
    new = sim_snapshot(world, [MOVED], 1)
    assert np.array_equal(locate(old, new).old_from_new, locate(old, new).old_from_new)


def test_a_camera_that_stayed_is_unmoved_in_dimmer_light(world, old):
    new = sim_snapshot(world, [HOME], 1)
    assert locate(old, only(new, HOME, color=new.cameras[HOME].color // 2)).method is None


def test_another_lens_in_the_same_place_is_redrawn(world, old):
    found = locate(old, sim_snapshot(world, [HOME + "+fov60"], 1))
    assert found.method == "depth"
    assert_near(found.old_from_new, world, HOME)


def test_lens_distortion_is_allowed_for(world, old):
    new = sim_snapshot(world, [MOVED], 1)
    camera = new.cameras[MOVED]
    lens = replace(camera.lens, distortion=np.array([0.2, 0, 0, 0, 0]))
    pixels = np.indices(FRAME_SIZE)[::-1].reshape(2, -1).T.astype(np.float32)
    source = cv2.undistortPoints(pixels, lens.matrix, lens.distortion, P=lens.matrix)
    color, depth_mm = (
        cv2.remap(image, source.reshape(*FRAME_SIZE, 2), None, cv2.INTER_NEAREST)
        for image in (camera.color, camera.depth_mm)
    )
    found = locate(old, only(new, MOVED, color=color, depth_mm=depth_mm, lens=lens))
    assert_near(found.old_from_new, world, MOVED)


def test_a_quarter_turn_about_the_square_table_is_not_taken_for_no_move(world, old):
    found = locate(old, sim_snapshot(world, [HOME + "+orbit90"], 1))
    assert found.method == "depth"
    assert_near(found.old_from_new, world, HOME + "+orbit90", 0.02, 3)


def test_a_view_of_only_the_square_table_is_refused(world, old):
    with pytest.raises(Unsure):
        locate(old, sim_snapshot(world, [HOME + "+orbit-90+tilt-12+fov35"], 1))


@pytest.mark.parametrize("depth_mm", [0, 700])
def test_depth_that_is_missing_or_flat_is_refused(world, old, depth_mm):
    new = sim_snapshot(world, [MOVED], 1)
    with pytest.raises(Unsure):
        locate(old, only(new, MOVED, depth_mm=np.full(FRAME_SIZE, depth_mm, np.uint16)))


def test_a_second_camera_locates_it_with_the_arm_elsewhere_and_is_located_too(world, both):
    found = locate(both, with_arm_elsewhere(world, [OTHER, MOVED]))
    assert_near(found.old_from_new, world, MOVED, 0.01, 1)
    assert_near(found.old_from_others[OTHER], world, OTHER, 0.02, 1)


def test_a_camera_that_stayed_still_fills_in_though_the_moved_one_cannot_place_it(world):
    # In this new snapshot, the two views have too little in common.
    old = sim_snapshot(world, [OTHER, HOME], unseen_placement(2, 864))
    new = sim_snapshot(world, [OTHER, HOME + "+orbit65"], unseen_placement(2, 934))
    assert_near(locate(old, new).old_from_others[OTHER], world, OTHER, 0.02, 1)


def test_a_refusal_says_when_the_arm_is_elsewhere(world, old):
    with pytest.raises(Unsure, match=r"the arm is 1\d\.\d cm and 2\d\.\d degrees from"):
        locate(old, with_arm_elsewhere(world, [HOME + "+orbit150"]))


@pytest.mark.parametrize("calibrated_at", [HOME, HOME + "+orbit-40"])
def test_a_calibration_from_before_the_move_is_not_believed(world, old, calibrated_at):
    new = only(
        sim_snapshot(world, [MOVED], 1), MOVED, base_from_camera=world.camera_pose(calibrated_at)
    )
    found = locate(only(old, HOME, base_from_camera=world.camera_pose(HOME)), new)
    assert_near(found.old_from_new, world, MOVED)


def test_without_depth_a_knock_is_warped(world, old):
    assert locate(old, sim_snapshot(world, [HOME + "+pan3+rgb"], 1)).method == "warp"


def test_a_wrist_camera_is_left_alone_unless_it_has_plainly_moved(world):
    old = sim_snapshot(world, [WRIST_CAMERA], 0)
    for new in sim_snapshot(world, [WRIST_CAMERA], 1), with_arm_elsewhere(world, [WRIST_CAMERA]):
        assert locate(old, new, WRIST_CAMERA).method is None
    with pytest.raises(Unsure, match="wrist"):
        locate(old, sim_snapshot(world, [WRIST_CAMERA + "+tilt5"], 1), WRIST_CAMERA)


def test_a_door_that_moved_is_not_taken_for_the_room():
    home, moved = "closeview", "closeview+orbit47.8+tilt-6.7+roll10+fov62.5"
    behind = "closeview+orbit-140.1+up-3.3+tilt0.6+roll1.0+fov42.8"
    with World(sim_setup("door", [home])) as world:
        old = sim_snapshot(world, [OTHER, home], 200_000_236)
        new = sim_snapshot(world, [OTHER, moved], 200_000_237)
        assert_near(locate(old, new, home).old_from_new, world, moved, 0.01, 1, home)
        # Alone, the camera sees more of the door than of the room. A calibration settles it.
        old = only(old, home, base_from_camera=world.camera_pose(home))
        new = only(new, moved, base_from_camera=world.camera_pose(moved))
        assert_near(locate(old, new, home).old_from_new, world, moved, 0.01, 1, home)
        old, new = sim_snapshot(world, [home], 2_000_284), sim_snapshot(world, [behind], 2_000_285)
        with pytest.raises(Unsure):
            locate(old, new, home)


@pytest.mark.skipif(not SHELF.exists(), reason="needs the real shelf views")
@pytest.mark.parametrize(("first", "second"), list(permutations(["view_0", "view_2"])))
def test_real_views_of_a_shelf_are_located(first, second):
    found = locate(read_snapshot(SHELF / first), read_snapshot(SHELF / second), "front")
    distance_m, angle_deg = apart(found.old_from_new, shelf_truth(first, second))
    assert distance_m < 0.02
    assert angle_deg < 3
