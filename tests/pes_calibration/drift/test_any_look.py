"""The watch of an encoder that survives other looks, on a drawn table in a drawn room."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from pes_calibration.drift.watch import CameraWatch
from pes_models.dataset.views import summarise_view
from pes_models.robot.geometry import Pose
from pes_models.robot.preprocess import Camera
from tests.support.calibration.rooms import see, taught
from tests.support.monitor_frames import Sensor, cover

LOOKS = {
    "as trained": {},
    "dim": {"gain": 0.35},
    "glaring": {"gain": 1.7},
    "tinted": {"gain": (0.9, 0.7, 0.54)},
    "a table darker than the floor": {"table": (30, 90, 50)},
    "bricks": {"wall": (170, 80, 50), "floor": (40, 90, 140), "bricks": True},
    "all three": {
        "gain": (0.45, 0.6, 0.5),
        "table": (140, 60, 160),
        "wall": (200, 190, 90),
        "floor": (60, 110, 60),
        "bricks": True,
    },
}
CHANGED = LOOKS["all three"]


def lab(gain=1, table=(220,) * 3, wall=(110,) * 3, floor=(160,) * 3, bricks=False, nudge_px=(0, 0)):
    frame = np.full((600, 760, 3), wall, np.uint8)
    if bricks:
        frame[np.arange(600) % 48 < 6] //= 2
    frame[290:] = floor
    cv2.rectangle(frame, (330, 170), (430, 300), (35, 35, 35), -1)
    cv2.fillPoly(frame, [np.array([(250, 240), (510, 240), (580, 470), (180, 470)])], table)
    x, y = np.add(60, nudge_px)
    return Camera("front").prepare(frame[y : y + 480, x : x + 640]) * np.array(gain, float)


@pytest.fixture(scope="module")
def view():
    images = {"front": np.stack([lab().astype(np.uint8)] * 8)}
    episodes = [replace(taught("front", seed), images=images) for seed in range(5)]
    return summarise_view(episodes, "front")


def causes(view, image, any_look=True, looks=5, **others):
    """The faults after these looks, from within the arm's reach."""
    watch = CameraWatch(["front"], [view], {"front": "fixed"}, [any_look])
    sensor, pose = Sensor(np.random.default_rng(0)), Pose.from_array(view.home_pose)
    for _ in range(looks):
        seen = {name: sensor(one) for name, one in ({"front": image} | others).items()}
        watch.look(seen, pose, 0.08)
    assert watch.decided
    return [fault.cause for fault in watch.faults]


@pytest.mark.parametrize("look", LOOKS)
def test_another_look_is_no_fault_and_hides_no_move(view, look):
    assert causes(view, lab(**LOOKS[look])) == []
    for nudge_px in ((20, 0), (0, -20), (-50, 40)):
        assert causes(view, lab(**LOOKS[look], nudge_px=nudge_px)) == ["moved"]


@pytest.mark.parametrize("look", ["dim", "glaring", "a table darker than the floor", "all three"])
def test_an_encoder_that_never_saw_other_looks_is_still_stopped(view, look):
    assert causes(view, lab(**LOOKS[look]), any_look=False, looks=25)


@pytest.mark.parametrize(
    ("cause", "image"),
    [
        ("dark", lab(gain=0.15)),
        ("dark", 0.2 * lab(**CHANGED)),
        ("bright", lab(gain=3)),
        ("covered", cover(np.random.default_rng(0))),
        ("moved", see("side")),
    ],
)
def test_what_no_training_covers_is_named(view, cause, image):
    assert causes(view, image) == [cause]


def test_a_swap_is_named_in_another_look(view):
    assert causes(view, see("side"), side=lab(**CHANGED)) == ["swapped"]


@pytest.mark.parametrize("look", ["as trained", "all three"])
def test_something_before_the_lens_is_not_taken_for_a_new_wall(view, look):
    image = lab(**LOOKS[look])
    image[:, :36] = (230, 170, 140)
    assert causes(view, image, looks=25) == ["blocked"]


def test_level_edges_alone_do_not_vouch_for_a_camera_that_may_have_panned(view):
    stripes = np.repeat(lab(**CHANGED)[:, 30:31], 84, axis=1)
    assert causes(view, stripes, looks=25)


def test_a_move_by_whole_tiles_is_not_taken_for_new_paint():
    wall = np.random.default_rng(0).integers(20, 235, (7, 10, 3), np.uint8)
    wall = wall.repeat(12, axis=0).repeat(12, axis=1)
    episode = replace(taught("front", 0), images={"front": np.stack([wall[:, :84]] * 8)})
    seen = wall[:, 12:96]
    assert causes(summarise_view([episode], "front"), seen, looks=25)
