import numpy as np
import pytest

from pes_models.errors import InputError
from pes_sim.tasks import sim_setup
from pes_sim.world import World

WALL, TABLE = (10, 10), (56, 28)


def seen(world, placement):
    world.reset(placement)
    return world.frames()["frontview"].astype(int), world.scene()


@pytest.mark.parametrize(
    ("change", "where"), [("lighting", {WALL, TABLE}), ("table", {TABLE}), ("background", {WALL})]
)
def test_a_scene_change_alters_its_own_pixels_and_no_physics(change, where):
    with World(sim_setup("lift", ["frontview"])) as world:
        home, state = seen(world, 1)
        world.randomize_scene([change])
        (first, same_state), (other, _), (again, _) = (seen(world, one) for one in (1, 2, 1))
    assert same_state == state
    assert {spot for spot in (WALL, TABLE) if np.abs(first - home)[spot].max() > 10} == where
    assert all(np.abs(first - other)[spot].max() > 10 for spot in where)
    np.testing.assert_array_equal(again, first)


def test_an_arena_without_a_table_says_so():
    with World(sim_setup("can", ["frontview"])) as world:
        with pytest.raises(InputError, match="no table"):
            world.randomize_scene(["table"])
        home, _ = seen(world, 1)
        world.randomize_scene(["background"])
        assert not np.array_equal(seen(world, 1)[0], home)
