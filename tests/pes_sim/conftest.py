import pytest

from pes_sim.tasks import sim_setup


@pytest.fixture(scope="session")
def lift_world(private_cache):
    from pes_sim.world import World

    with World(sim_setup("lift", ["frontview", "agentview"])) as world:
        yield world


@pytest.fixture
def world(lift_world):
    lift_world.set_cameras(["frontview", "agentview"])
    lift_world.reset(0)
    return lift_world
