import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.location import Location, ViewLost
from pes_calibration.restore.redraw.optics import Grid
from pes_calibration.restore.restoration import Restoration
from pes_calibration.restore.snapshot_folder import read_snapshot
from pes_models.errors import InputError
from pes_models.robot.frame import Frame
from pes_sim.tasks import sim_setup
from tests.support.paths import RECORDINGS
from tests.support.restorations import true_restoration

pytestmark = pytest.mark.slow

NOW, FULL, SMALL = "agentview+orbit50", (480, 640), (84, 112)
LENSES = {
    "plumb_bob": [-0.3, 0.1, 0.004, -0.003, 0.02],
    "rational_polynomial": [0.2, 0.1, 0.002, 0.003, 0.01, 0.5, 0.05, 0.02],
    "equidistant": [-0.1, 0.03, 0.01, -0.005],
}


@pytest.fixture(scope="module")
def world():
    from pes_sim.world import World

    with World(sim_setup("lift", ["frontview", "agentview"])) as world:
        yield world


@pytest.fixture(scope="module")
def restoration(world):
    return true_restoration(world)


@pytest.fixture(scope="module")
def restorer(restoration):
    return restoration.restorer("agentview", SMALL)


@pytest.fixture
def frames(world, restoration):
    world.reset(7)
    return live(world)


def live(world):
    return {name: world.frame_with_depth(name, FULL) for name in ("frontview", NOW)}


def red(picture):
    return picture[..., 0] > 1.6 * picture[..., 1].astype(float) + 10


def assert_same_place(drawn, true, within_px=1.5):
    assert 0.6 < drawn.sum() / true.sum() < 1.8
    assert np.linalg.norm(np.argwhere(drawn).mean(0) - np.argwhere(true).mean(0)) < within_px


def with_paper(world, camera, frame, at_m=(0.7, 0.1)):
    """A blue sheet of 8 cm on the table, in the colour alone."""
    corners = [
        (x, y, -0.112) for x, y in at_m + 0.04 * np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]])
    ]
    pose = world.camera_pose(camera).inverse()
    points = (pose.rotation.apply(corners) + pose.position) @ world.intrinsics(camera, FULL).T
    outline = np.rint(points[:, :2] / points[:, 2:]).astype(np.int32)
    return cv2.fillConvexPoly(frame.color.copy(), outline, (20, 40, 220))


def blue(picture):
    return picture[..., 2] > picture[..., 0].astype(int) + 80


@pytest.mark.parametrize("placement", [1, 3, 5])
@pytest.mark.parametrize("size", [SMALL, FULL])
def test_the_cube_is_drawn_where_the_old_camera_would_see_it(world, restoration, placement, size):
    world.reset(placement)
    drawn, true = (
        restoration.restorer("agentview", size)(live(world)),
        world.picture("agentview", size),
    )
    assert (drawn.shape, drawn.dtype) == (true.shape, np.uint8)
    assert_same_place(red(drawn), red(true), size[0] / 56)
    assert np.median(cv2.absdiff(drawn, true)) <= 2


def test_neither_the_cube_nor_the_hand_stays_as_the_old_snapshot_shows_it(world, restorer):
    world.reset(0)
    world.home()
    world.displace_objects((0, 2))
    for _ in range(25):
        world.step(world.pose().moved((0, 0, 0.05)), closed=False)
    hand = (slice(0, 8), slice(42, 70))
    drawn, true = restorer(live(world)), world.picture("agentview", SMALL)
    assert not red(drawn).any()
    assert (true[hand] > 120).mean() < 0.1
    assert (drawn[hand] > 120).mean() < 0.25


def test_a_sheet_of_paper_shows(world, restorer, frames):
    color = with_paper(world, NOW, frames[NOW])
    drawn = restorer({NOW: frames[NOW]._replace(color=color)})
    true = with_paper(world, "agentview", world.frame_with_depth("agentview", FULL))
    assert_same_place(blue(drawn), blue(cv2.resize(true, SMALL[::-1])))


def test_a_sheet_that_lay_in_the_old_snapshot_is_not_drawn_even_when_hidden(
    world, restoration, frames
):
    camera = restoration.old.cameras["agentview"]
    camera = replace(camera, color=with_paper(world, "agentview", camera))
    old = replace(restoration.old, cameras=restoration.old.cameras | {"agentview": camera})
    hiding = blue(with_paper(world, NOW, frames[NOW])).view(np.uint8)
    depth_mm = np.where(cv2.dilate(hiding, np.ones((31, 31))), 200, frames[NOW].depth_mm)
    restorer = replace(restoration, old=old).restorer("agentview", SMALL)
    assert not blue(restorer({NOW: Frame(frames[NOW].color, depth_mm.astype(np.uint16))})).any()


def test_another_camera_fills_in_what_is_hidden(world, restorer, frames):
    color, depth_mm = (image.copy() for image in frames[NOW])
    hidden = cv2.dilate(red(color).view(np.uint8), np.ones((61, 61))) > 0
    color[hidden], depth_mm[hidden] = 128, 200
    blocked = {NOW: Frame(color, depth_mm)}
    assert not red(restorer(blocked)).any()
    assert_same_place(red(restorer(frames | blocked)), red(world.picture("agentview", SMALL)), 2.5)


def test_a_darker_camera_is_given_the_old_one_s_colours(world, restoration, frames):
    camera = restoration.new.cameras[NOW]
    cameras = restoration.new.cameras | {NOW: replace(camera, color=camera.color // 2)}
    darker = replace(restoration, new=replace(restoration.new, cameras=cameras))
    drawn = darker.restorer("agentview", SMALL)(
        {NOW: frames[NOW]._replace(color=frames[NOW].color // 2)}
    )
    true = world.picture("agentview", SMALL)
    assert np.median(cv2.absdiff(drawn, true)) <= 2
    assert drawn[red(drawn), 0].mean() == pytest.approx(true[red(true), 0].mean(), rel=0.25)


@pytest.mark.parametrize("model", LENSES)
def test_pixels_are_projected_as_opencv_does(model):
    matrix = np.array([[500, 0, 310], [0, 510, 250], [0, 0, 1.0]])
    grid = Grid(
        Intrinsics(640, 480, matrix, np.array(LENSES[model]), model), (120, 160), (8, 20, 90, 130)
    )
    assert grid.has_ray.all()
    assert (
        np.abs(grid.pixels(*grid.rays[:2]) - np.indices((90, 130))[::-1].reshape(2, -1)).max()
        < 0.01
    )


def test_both_lenses_may_distort(world, restoration):
    def through(camera, frame):
        lens = replace(camera.lens, distortion=np.array([-0.6, 0.5, 0, 0, 0]))
        pixels = (
            (camera.lens.matrix @ Grid(lens, FULL).rays)[:2].reshape(2, *FULL).astype(np.float32)
        )
        color, depth_mm = (cv2.remap(one, *pixels, cv2.INTER_NEAREST) for one in frame)
        return replace(camera, color=color, depth_mm=depth_mm, lens=lens)

    def distorted(snapshot):
        cameras = {
            name: through(one, (one.color, one.depth_mm)) for name, one in snapshot.cameras.items()
        }
        return replace(snapshot, cameras=cameras)

    world.reset(0)
    world.displace_objects((0.08, 0.1))
    seen = through(restoration.new.cameras[NOW], world.frame_with_depth(NOW, FULL))
    true = through(restoration.old.cameras["agentview"], world.frame_with_depth("agentview", FULL))
    both = replace(restoration, old=distorted(restoration.old), new=distorted(restoration.new))
    drawn = both.restorer("agentview")({NOW: Frame(seen.color, seen.depth_mm)})
    assert_same_place(red(drawn), red(true.color), 6)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda color, depth: Frame(color), "no depth"),
        (lambda color, depth: Frame(color, 0 * depth), "lost most of its depth"),
        (lambda color, depth: Frame(color // 30, depth), "blank"),
        (lambda color, depth: Frame(color, 0 * depth + 220), "hides the scene"),
    ],
)
def test_a_covered_camera_or_dead_depth_gives_no_picture(restorer, frames, spoil, cause):
    with pytest.raises(ViewLost, match=cause):
        restorer(frames | {NOW: spoil(*frames[NOW])})
    helpless = restorer(frames | {"frontview": spoil(*frames["frontview"])})
    assert np.array_equal(helpless, restorer({NOW: frames[NOW]}))


def test_frames_and_sizes_that_do_not_fit_are_refused(restoration, restorer, frames):
    color, depth_mm = frames[NOW]
    with pytest.raises(ViewLost, match="no frame"):
        restorer({"frontview": frames["frontview"]})
    with pytest.raises(InputError, match="was located at 640x480"):
        restorer({NOW: Frame(color[:360], depth_mm[:360])})
    with pytest.raises(InputError, match="aligned"):
        restorer({NOW: Frame(color, depth_mm[:360])})
    for size in ((84, 84), (960, 1280), (0, 0)):
        with pytest.raises(InputError, match="same shape"):
            restoration.restorer("agentview", size)


def test_an_unmoved_camera_passes_through(restoration, frames):
    assert np.array_equal(restoration.restorer("frontview")(frames), frames["frontview"].color)


@pytest.mark.skipif(not (RECORDINGS / "shelf_rgbd").is_dir(), reason="It needs real recordings.")
def test_a_real_shelf_is_redrawn_and_a_change_on_it_shows():
    folder = RECORDINGS / "shelf_rgbd"
    poses = json.loads((folder / "poses.json").read_text())["world_from_camera"]
    old, new = read_snapshot(folder / "view_0"), read_snapshot(folder / "view_2")
    location = Location("depth", np.linalg.inv(poses["view_0"]) @ poses["view_2"])
    restorer = Restoration(old, new, {"front": "front"}, {"front": location}).restorer("front")
    true, seen = old.cameras["front"].color, new.cameras["front"]
    drawn = restorer({"front": Frame(seen.color, seen.depth_mm)})
    assert cv2.absdiff(drawn, true).mean() < 0.4 * cv2.absdiff(seen.color, true).mean()
    marked = seen.color.copy()
    marked[140:180, 185:225] = (255, 0, 255)
    box = restorer({"front": Frame(marked, seen.depth_mm)})[115:160, 120:160].astype(int)
    assert (box[..., 0] > box[..., 1] + 100).mean() > 0.3


def test_a_can_is_drawn_down_to_its_foot():
    from pes_sim.world import World

    turned, missing = "closeview+orbit50", []
    with World(sim_setup("can", ["frontview", "closeview"])) as world:
        restorer = true_restoration(world, turned).restorer("closeview", SMALL)
        for placement in range(8):
            world.reset(placement)
            drawn = restorer({turned: world.frame_with_depth(turned, FULL)})
            true = world.picture("closeview", SMALL)
            lid = (true[..., 0] > 3.0 * true[..., 1] + 40).view(np.uint8)
            near = cv2.dilate(lid, np.ones((13, 7))) > 0
            # Its label is partly grey, but all of it is darker than the bin's floor.
            drawn, true = (near & (one[..., 1] < 125) for one in (drawn, true))
            missing.append(1 - drawn[true].mean())
    assert np.mean(missing) < 0.06
