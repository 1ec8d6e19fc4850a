"""Redrawing among things that are larger than a cube: a door, and a bin."""

import cv2
import numpy as np
import pytest

from pes_calibration.restore.redraw.plate import whole_things
from pes_sim.tasks import sim_setup
from tests.support.restorations import true_restoration

pytestmark = pytest.mark.slow

SMALL = (84, 112)


def opened(task, camera):
    from pes_sim.world import World

    with World(sim_setup(task, ["frontview", camera])) as world:
        yield world, true_restoration(world, f"{camera}+orbit50")


@pytest.fixture(scope="module")
def door():
    yield from opened("door", "closeview")


@pytest.fixture(scope="module")
def bins():
    yield from opened("can", "agentview")


def drawn_and_true(world, restoration, camera):
    restorer = restoration.restorer(camera, SMALL)
    sizes = restorer.working_sizes
    drawn = restorer({name: world.frame_with_depth(name, size) for name, size in sizes.items()})
    return drawn, world.picture(camera, SMALL)


def brass(picture):
    return picture[..., 0] > picture[..., 2].astype(int) + 45


def red(picture):
    return picture[..., 0] > 2 * picture[..., 1].astype(int) + 15


@pytest.mark.parametrize("placement", [1, 3, 5])
def test_a_door_is_whole_and_its_lever_keeps_its_shape(door, placement):
    world, restoration = door
    world.reset(placement)
    drawn, true = drawn_and_true(world, restoration, "closeview")
    panel = (true.max(axis=2) < 70) & (true[..., 0] > true[..., 2])
    panel = cv2.erode(panel.view(np.uint8), np.ones((3, 3))).view(bool)
    assert (drawn[panel].min(axis=1) > 90).mean() < 0.012
    assert 0.7 < brass(drawn).sum() / brass(true).sum() < 1.5


def test_all_of_a_can_leaves_the_plate_though_only_its_foot_was_seen_to_go():
    color = np.full((120, 160, 3), (215, 170, 120), np.uint8)
    color[:40], color[42:70, 70:84] = (110, 85, 60), (200, 20, 30)
    foot = np.zeros((120, 160), bool)
    foot[52:68, 72:82] = True
    gone = whole_things(foot, color)
    assert gone[red(color)].all()
    assert not gone[:40].any()


def test_a_bin_has_few_blotches(bins):
    world, restoration = bins
    world.reset(5)
    drawn, _ = drawn_and_true(world, restoration, "agentview")
    true = cv2.resize(
        world.picture("agentview", (480, 640)), SMALL[::-1], interpolation=cv2.INTER_AREA
    )
    assert (cv2.absdiff(drawn, true)[32:].max(axis=2) > 30).mean() < 0.02
