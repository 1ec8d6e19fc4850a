import numpy as np

from pes_sim.collect import demonstrate
from pes_sim.tasks import sim_setup
from pes_sim.world import World


def test_clutter_is_rearranged_comes_back_with_its_scene_and_leaves_room_to_work():
    with World(sim_setup("lift_cluttered", ["agentview"])) as world:
        first, seen = world.scene(), world.picture("agentview", 84)
        world.reset(1)
        second = world.scene()["fixtures"]
        assert len(second) == 6
        assert all(second[name][:2] != pose[:2] for name, pose in first["fixtures"].items())
        world.restore(first)
        assert np.array_equal(world.picture("agentview", 84), seen)
        assert demonstrate(world, 2).success
