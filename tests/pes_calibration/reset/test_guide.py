"""The scene-reset guide, on a drawn table that a camera sees from straight above."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.reset.recorded import RecordedScenes
from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_calibration.restore.stored_snapshot import for_episode
from pes_models.dataset.folder import open_dataset
from pes_models.robot.geometry import Pose
from tests.support.synthetic import make_episode, write_dataset

# From one metre up, a pixel spans 2 mm.
SIDE, PX_PER_CM = 480, 5
LENS = Intrinsics(SIDE, SIDE, np.array([[500, 0, 239.5], [0, 500, 239.5], [0, 0, 1]]), np.zeros(5))
RED, GREEN, GREY = (190, 40, 40), (40, 150, 60), (135, 135, 135)
SCENE = {RED: (30, 50, 0), GREEN: (60, 60, 0), GREY: (45, 80, 0)}
HOME = Pose(np.array([0.4, 0, 0.3]))


def drawn(objects, arm_cm=(0, 0), gain=1.0, seed=0):
    """Each object is a colour at (x, y) in centimetres, turned by some degrees."""
    frame = np.full((SIDE, SIDE, 3), 200, np.uint8)
    x, y = (round(PX_PER_CM * one) for one in arm_cm)
    cv2.rectangle(frame, (200 + x, 0), (280 + x, 70 + y), (40, 40, 50), -1)
    for colour, (x, y, degrees) in objects.items():
        corners = cv2.boxPoints(((x * PX_PER_CM, y * PX_PER_CM), (36, 22), degrees))
        cv2.fillConvexPoly(frame, corners.round().astype(int), colour)
    noise = 3 * np.random.default_rng(seed).standard_normal(frame.shape, np.float32)
    return (frame * np.float32(gain) + noise).clip(0, 255).astype(np.uint8)


def recorded(folder, depth=True):
    rng, episodes = np.random.default_rng(0), []
    depth_mm = np.full((SIDE, SIDE), 1000, np.uint16) if depth else None
    for number in range(7):
        scene = {colour: (*rng.uniform(20, 85, 2), 0) for colour in SCENE} if number else SCENE
        start, later = drawn(scene, rng.uniform(-1, 1, 2), seed=number), drawn(scene, (20, 10))
        episode = make_episode(seed=number)
        camera = episode.setup.cameras[0]
        images = np.stack([camera.prepare(start), *[camera.prepare(later)] * (len(episode) - 1)])
        poses = np.tile(HOME.moved((0.2, 0, 0)).as_array(), (len(episode), 1))
        poses[0] = HOME.as_array()
        snapshot = Snapshot({camera.name: CameraSnapshot(start, depth_mm, LENS)})
        episodes.append(
            replace(
                episode,
                images={**episode.images, camera.name: images},
                pose=poses,
                extras={"first_frame_1": start},
                snapshot=for_episode(snapshot),
            )
        )
    stored = open_dataset(write_dataset(folder / "demos", episodes)).episodes
    scenes = RecordedScenes(stored, camera.name)
    return lambda frame, tool=HOME: scenes.advise(stored[0], frame, tool)


@pytest.fixture(scope="module")
def advise(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("guide"))


def wrong(advice):
    assert advice.verdict == "off"
    return sorted(one.state for one in advice.objects if one.state != "placed")


@pytest.mark.parametrize(("offset_cm", "verdict"), [(0, "close"), (0.8, "close"), (1.2, "off")])
def test_the_line_is_a_centimetre(advise, offset_cm, verdict):
    assert advise(drawn(SCENE | {RED: (30 + offset_cm, 50, 0)}, seed=9))[0].verdict == verdict


def test_it_says_and_shows_how_far_and_which_way(advise):
    advice, picture = advise(drawn(SCENE | {GREEN: (60, 70, 0)}))
    assert advice.message == "Move the object 10.0 cm up in the picture"
    (moved,) = (one for one in advice.objects if one.state == "move")
    assert moved.belongs == pytest.approx((300 / SIDE, 300 / SIDE), abs=0.005)
    view = picture[-SIDE:]
    outline = np.argwhere((view == (255, 0, 200)).all(axis=2))
    assert np.allclose([outline.min(axis=0), outline.max(axis=0)], [(289, 282), (311, 318)], atol=3)
    assert tuple(view[325, 300]) == (255, 170, 0)


@pytest.mark.parametrize(
    ("scene", "states"),
    [
        ({RED: SCENE[RED], GREY: SCENE[GREY]}, ["missing"]),
        ({RED: SCENE[RED], GREEN: SCENE[GREEN]}, ["missing"]),
        (SCENE | {(30, 60, 200): (75, 40, 0)}, ["extra"]),
        (SCENE | {(191, 40, 40): (75, 40, 0)}, ["extra"]),
        (SCENE | {RED: SCENE[GREEN], GREEN: SCENE[RED]}, ["move", "move"]),
        (SCENE | {RED: (30, 50, 30)}, ["turn"]),
        (SCENE | {GREY: (47, 80, 0)}, ["move"]),
    ],
)
def test_a_wrong_scene_is_never_close_enough(advise, scene, states):
    assert wrong(advise(drawn(scene))[0]) == states


@pytest.mark.parametrize("gain", [0.7, 1.35])
def test_the_arm_shadows_and_exposure_are_no_objects(advise, gain):
    light = np.ones((SIDE, SIDE, 1), np.float32)
    cv2.circle(light, (380, 200), 40, 0.7, -1)
    light = cv2.GaussianBlur(light, (0, 0), 12)[..., None]
    light[150:190, :120] = 0.7
    frame = (drawn(SCENE, arm_cm=(3, 2), gain=gain) * light).astype(np.uint8)
    advice, _ = advise(frame)
    assert (advice.verdict, len(advice.objects)) == ("close", 3)


def test_an_arm_that_is_away_from_home_is_no_object(advise):
    frame = drawn(SCENE, arm_cm=(0, 30))
    assert advise(frame, HOME.moved((0.3, 0, 0)))[0].verdict == "close"


def test_another_view_is_not_judged(advise):
    frame = drawn(SCENE)
    frame[:, :200] = (20, 90, 160)
    assert advise(frame)[0].verdict == "unsure"


def test_without_depth_it_claims_no_centimetres(tmp_path):
    advise = recorded(tmp_path, depth=False)
    alike, off = (advise(drawn(SCENE | {RED: (x, 50, 0)}))[0] for x in (30.2, 34))
    assert alike.verdict == "alike"
    assert "centimetres are unknown" in alike.message
    assert off.message == "Move the object left in the picture"
    assert all(one.offset_m is None for one in off.objects)
