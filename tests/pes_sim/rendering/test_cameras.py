import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pes_models.errors import InputError
from pes_models.robot.camera_shifts import shift_pixels
from pes_sim.rendering.cameras import FIXED_CAMERAS, WRIST_CAMERA, parse_camera
from pes_sim.tasks import sim_setup
from pes_sim.world import World
from tests.support.simulation import red_centre


def test_shifts_chain(world):
    chained = world.camera_pose("agentview+orbit50+orbit-20.5")
    once = world.camera_pose("agentview+orbit29.5")
    assert (chained.distance_m(once), chained.angle_rad(once)) == pytest.approx((0, 0), abs=1e-9)


@pytest.mark.parametrize(
    ("shift", "slide_cm", "turn_deg"),
    [
        ("pan6", (0, 0, 0), (0, -6, 0)),
        ("tilt-3", (0, 0, 0), (-3, 0, 0)),
        ("roll2", (0, 0, 0), (0, 0, -2)),
        ("back-5", (0, 0, 5), (0, 0, 0)),
        ("left2", (-2, 0, 0), (0, 0, 0)),
    ],
)
def test_a_camera_moves_along_and_about_its_own_axes(world, shift, slide_cm, turn_deg):
    before = world.camera_pose("agentview+orbit30")
    move = before.inverse() @ world.camera_pose(f"agentview+orbit30+{shift}")
    assert move.position * 100 == pytest.approx(slide_cm, abs=1e-6)
    assert move.rotation.as_rotvec(degrees=True) == pytest.approx(turn_deg, abs=1e-6)


def test_up_is_up_in_the_world(world):
    raised = world.camera_pose("agentview+up10").position - world.camera_pose("agentview").position
    assert raised == pytest.approx((0, 0, 0.1))


@pytest.mark.parametrize("name", ["agentview", "agentview+orbit-40+up10+roll8+fov60"])
def test_depth_puts_the_table_at_its_height_with_a_depth_cameras_faults(world, name):
    depth_m = world.frame_with_depth(name, (240, 320)).depth_mm / 1000
    rows, columns = np.nonzero(depth_m)
    rays = np.linalg.solve(world.intrinsics(name, (240, 320)), [columns, rows, np.ones(len(rows))])
    camera = world.camera_pose(name)
    heights_m = camera.rotation.apply((rays * depth_m[rows, columns]).T)[:, 2] + camera.position[2]
    cube, half_size_m = world.objects()["cube"]
    errors_m = heights_m - (cube.position[2] - half_size_m[2])
    on_table = errors_m[np.abs(errors_m) < 0.02]
    assert len(on_table) > 0.2 * depth_m.size
    assert abs(np.median(on_table)) < 0.001
    assert 0.001 < on_table.std() < 0.005
    assert 0.08 < (depth_m == 0).mean() < 0.3


def test_a_colour_camera_has_no_depth_and_the_same_picture(world):
    plain, colour = (world.frame_with_depth(n, (48, 64)) for n in ("agentview", "agentview+rgb"))
    assert colour.depth_mm is None
    np.testing.assert_array_equal(plain.color, colour.color)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("agentveiw", "Did you mean 'agentview'.*frontview"),
        ("agentview+spin", "Unknown shift 'spin'.*orbit"),
        ("agentview+orbit", "Unknown shift"),
        ("agentview+orbitnan", "Unknown shift"),
        ("agentview+", "Unknown shift"),
        (f"{WRIST_CAMERA}+orbit10", "cannot orbit"),
        (f"{WRIST_CAMERA}+up10", "cannot be raised"),
        ("agentview+fov0", "field of view of 0"),
    ],
)
def test_a_bad_camera_name_is_refused_with_the_valid_ones(name, message):
    with pytest.raises(InputError, match=message):
        parse_camera(name)


def test_every_listed_camera_sees_the_cube(world):
    for name in (*FIXED_CAMERAS, WRIST_CAMERA):
        assert np.isfinite(red_centre(world.picture(name, 128))).all()


@pytest.mark.parametrize("degrees", [0, 50, -20])
def test_the_cube_is_drawn_where_the_intrinsics_and_the_orbit_put_it(world, degrees):
    name = f"agentview+orbit{degrees}"
    world.set_cameras([name])
    data = world.environment.sim.data
    cube = Rotation.from_euler("z", -degrees, degrees=True).apply(data.get_body_xpos("cube_main"))
    x, y, z = (cube - data.get_camera_xpos("agentview")) @ data.get_camera_xmat("agentview")
    pixel = world.intrinsics(name) @ (x, -y, -z)
    assert red_centre(world.frames()[name]) == pytest.approx(pixel[:2] / pixel[2], abs=0.6)


@pytest.mark.parametrize("frame_size", [(240, 320), (320, 240)])
def test_the_central_square_of_a_larger_frame_is_the_usual_view(world, frame_size):
    with World(world.setup, frame_size) as large:
        assert large.frames()["agentview"].shape == (*frame_size, 3)
        prepared = large.observe().images[1]
    usual = world.frames()["agentview"]
    assert red_centre(prepared) == pytest.approx(red_centre(usual), abs=0.5)
    assert np.abs(prepared.astype(int) - usual).mean() < 4


def test_moving_a_camera_changes_only_its_own_picture(world):
    scene, before = world.scene(), world.frames()
    world.set_cameras(["frontview", "agentview+orbit50"])
    world.picture("sideview", 300)
    after = world.frames()
    assert world.scene() == scene
    assert np.array_equal(after["frontview"], before["frontview"])
    assert not np.array_equal(after["agentview+orbit50"], before["agentview"])


def test_pixel_shifts_share_a_drawing_and_do_not_depend_on_the_other_cameras(monkeypatch):
    names = ["agentview+orbit20+blur", "agentview+orbit20", "agentview+noise+orbit20", "sideview"]
    with World(sim_setup("lift", names)) as world:
        drawn, draw = [], world._renderer.draw
        monkeypatch.setattr(world._renderer, "draw", lambda *how: drawn.append(how) or draw(*how))
        blurred, plain, noisy, side = world.frames().values()
        assert len(drawn) == 2
        assert np.array_equal(blurred, shift_pixels(plain, ["blur"]))
        assert np.array_equal(noisy, world.picture(names[2], 84))
        assert not np.array_equal(noisy, plain)

        world.set_cameras([names[2], "sideview"])
        drawn.clear()
        seen, skipped = world.observe(skip=1).images
        assert len(drawn) == 1
        assert np.array_equal(seen, noisy)
        assert skipped.shape == side.shape
        assert not skipped.any()
