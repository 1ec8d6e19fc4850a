"""The monitor's rules on a drawn, cluttered room. benchmarks/monitor.py uses the simulator."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from pes_calibration.drift.overlay import OVERLAY_SIDE, overlay
from pes_calibration.drift.watch import LOOK_PERIOD_S, CameraWatch
from pes_models.dataset.views import summarise_view
from pes_models.robot.geometry import Pose
from tests.support.calibration.rooms import HOME, ROOMS, see, taught
from tests.support.monitor_frames import Sensor, cover, with_hand
from tests.support.synthetic import DOWN, make_episode

pytestmark = pytest.mark.slow

SECOND = round(1 / LOOK_PERIOD_S)
AWAY = np.array([0.06, -0.05])


@pytest.fixture(scope="module")
def views():
    return {name: summarise_view([taught(name, n) for n in range(10)], name) for name in ROOMS}


class Bench:
    """A watch that has already seen its cameras right."""

    def __init__(self, views, cameras=("front", "side"), mounts=None):
        self.watch = CameraWatch(cameras, [views[name] for name in cameras], mounts)
        self.cameras = cameras
        self.sensor = Sensor(np.random.default_rng(0))
        self.look()

    def look(self, times=1, at=HOME, noisy=True, **spoilt):
        """The causes by camera, after these looks."""
        images = {name: see(name, at) for name in self.cameras} | spoilt
        for _ in range(times):
            seen = {name: self.sensor(one) if noisy else one for name, one in images.items()}
            self.watch.look(seen, Pose.from_array([*at, 0.9, *DOWN]), 0.08)
        return {fault.camera: fault.cause for fault in self.watch.faults}


@pytest.fixture
def bench(views):
    return Bench(views)


def test_the_arm_hands_noise_and_drifting_light_raise_no_alarm(bench):
    rng = np.random.default_rng(0)
    for _ in range(6):
        for image in with_hand([see("front")] * 3 * SECOND, rng):
            assert not bench.look(front=image)
        for tool_xy in rng.uniform(-0.1, 0.1, (SECOND, 2)):
            assert not bench.look(at=tool_xy)


@pytest.mark.parametrize("nudge_px", [(20, 0), (-20, 0), (0, 20), (14, -14)])
def test_a_tripod_nudged_by_20_of_640_pixels_is_named_until_it_is_put_back(bench, nudge_px):
    assert bench.look(SECOND, side=see("side", nudge_px=nudge_px)) == {"side": "moved"}
    assert "camera 'side' has moved. Put it back" in str(bench.watch.faults[0])
    assert not bench.look(SECOND, side=see("side", nudge_px=(2, 1)))


@pytest.mark.parametrize("sway_px", [(6, 0), (0, -6), (-5, 4)])
def test_a_tripod_that_sways_by_a_pixel_of_84_has_not_moved(bench, sway_px):
    assert not bench.look(2 * SECOND, side=see("side", nudge_px=sway_px))


def test_after_one_episode_new_clutter_is_no_fault_and_hides_no_move():
    bench = Bench({"front": summarise_view([taught("front", 0)], "front")}, ("front",))
    scene = ROOMS["front"].copy()
    scene[220:500, 300:580] = ROOMS["side"][220:500, 300:580]
    assert not bench.look(6 * SECOND, front=see("front", scene=scene))
    assert bench.look(SECOND, front=see("front", nudge_px=(18, 0), scene=scene)) == {
        "front": "moved"
    }


def test_a_camera_may_start_in_each_usual_place_of_training_but_not_change_places():
    places_px = [0] * 5 + [40] * 4 + [80]
    episodes = [taught("front", seed, (place, 0)) for seed, place in enumerate(places_px)]
    view = summarise_view(episodes, "front")

    def causes(*visited_px):
        watch = CameraWatch(["front"], [view])
        for place_px in np.repeat(visited_px, SECOND):
            watch.look({"front": see("front", nudge_px=(place_px, 0))}, Pose(), 0.08)
        return [fault.cause for fault in watch.faults]

    assert causes(0) == causes(40) == causes(40, 0, 40) == []
    assert causes(20) == causes(80) == causes(0, 40) == ["moved"]


def test_a_stated_mount_overrules_the_pictures(views):
    mistaken = {"front": replace(views["front"], on_wrist=True)}
    nudged = see("front", AWAY, (20, 0))
    assert not Bench(mistaken, ("front",)).look(SECOND, AWAY, front=nudged)
    assert Bench(mistaken, ("front",), {"front": "fixed"}).look(SECOND, AWAY, front=nudged)


def test_an_object_pushed_aside_is_not_a_moved_camera(bench):
    scene = ROOMS["front"].copy()
    scene[120:360, 200:440] = ROOMS["front"][120:360, 220:460]
    assert not bench.look(10 * SECOND, front=see("front", scene=scene))


@pytest.mark.parametrize(
    ("cause", "spoil"),
    [
        ("covered", lambda image: cover(np.random.default_rng(0))),
        ("covered", lambda image: 0 * image),
        ("dark", lambda image: 0.4 * image),
        ("bright", lambda image: 2.0 * image),
        ("bright", lambda image: 30.0 * image),
    ],
)
def test_a_covered_or_badly_exposed_camera_is_named_unless_it_passes(bench, cause, spoil):
    assert not bench.look(2, front=spoil(see("front")))
    assert not bench.look(SECOND)
    assert bench.look(SECOND, front=spoil(see("front"))) == {"front": cause}
    assert not bench.look(SECOND)


def test_a_view_that_is_wrong_in_changing_ways_is_a_fault_as_soon(bench):
    for image in [0.4 * see("front"), 0 * see("front")] * 2:
        causes = bench.look(front=image)
    assert causes.keys() == {"front"}


def test_something_left_in_front_of_a_camera_is_named_later_than_a_hand_stays(bench):
    image = see("front")
    image[:, :36] = (230, 170, 140)
    assert not bench.look(4 * SECOND, front=image)
    assert bench.look(2 * SECOND, front=image) == {"front": "blocked"}


def test_an_arm_far_from_its_work_may_fill_the_view(bench):
    image = see("front")
    image[:, :36] = 240
    assert not bench.look(10 * SECOND, at=np.array([0.2, 0]), front=image)


def test_a_repeated_picture_is_frozen_only_once_the_arm_has_moved(bench):
    assert not bench.look(3 * SECOND, noisy=False)
    assert bench.look(SECOND, AWAY, noisy=False, side=see("side")) == {"side": "frozen"}
    assert bench.look(SECOND, HOME, noisy=False, side=see("side")) == {"side": "frozen"}
    assert not bench.look(SECOND, AWAY, noisy=False)


def test_an_arm_that_moves_out_of_view_does_not_make_a_simulated_camera_frozen(bench):
    for x_m in np.linspace(0.4, 0.6, 2 * SECOND):
        assert not bench.look(at=np.array([x_m, 0]), noisy=False)


def test_swapped_cameras_are_named_together_once(bench):
    bench.look(SECOND, front=see("side"), side=see("front"))
    (fault,) = bench.watch.faults
    assert "camera 'front' is swapped with camera 'side'" in str(fault)


def test_a_swap_with_a_camera_that_the_policy_does_not_use_is_named(bench):
    bench.look(SECOND, front=see("wrist"), spare=see("front"))
    assert [(fault.cause, fault.other) for fault in bench.watch.faults] == [("swapped", "spare")]


def test_a_moved_wrist_camera_is_caught_at_home_and_cleared_only_there(views):
    bench = Bench(views, ("wrist",))
    assert not bench.look(10 * SECOND, AWAY, wrist=see("wrist", AWAY, (20, 0)))
    assert bench.look(1, HOME, wrist=see("wrist", HOME, (20, 0))) == {"wrist": "moved"}
    assert "send the arm home" in str(bench.watch.faults[0])
    assert bench.look(2 * SECOND, AWAY) == {"wrist": "moved"}
    assert not bench.look(SECOND, HOME)


def test_a_covered_wrist_camera_is_caught_and_cleared_anywhere(views):
    bench = Bench(views, ("wrist",))
    assert bench.look(SECOND, AWAY, wrist=np.zeros((84, 84, 3))) == {"wrist": "covered"}
    assert not bench.look(SECOND, AWAY)


def test_a_camera_that_moved_before_the_start_is_never_passed(views):
    watch = CameraWatch(["front"], [views["front"]])
    for _ in range(SECOND):
        watch.look({"front": see("front", nudge_px=(20, 0))}, Pose(), 0.08)
        assert watch.decided == bool(watch.faults)
    assert watch.decided


def test_a_view_without_edges_is_still_watched_for_exposure():
    episode = make_episode()
    plain = np.full((84, 84, 3), 100, np.uint8)
    view = summarise_view([replace(episode, images={"front": np.stack([plain] * 8)})], "front")
    bench = Bench({"front": view}, ("front",))
    assert not bench.watch.slots[0].reference.has_edges
    assert not bench.look(SECOND, front=plain)
    assert bench.look(SECOND, front=0.4 * plain) == {"front": "dark"}


def test_the_overlay_draws_the_outlines_where_they_were_in_training(bench):
    live = np.zeros((OVERLAY_SIDE, OVERLAY_SIDE, 3), np.uint8)
    drawn = overlay(bench.watch.slots[0].reference.viewpoint, "front", live, "moved")[
        -OVERLAY_SIDE:
    ].any(-1)

    def on_edges(nudge_px):
        image = cv2.resize(see("front", nudge_px=nudge_px), drawn.shape)
        return cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((5, 5)))[drawn].mean()

    assert on_edges((0, 0)) > 2 * on_edges((20, 20))
