"""A robosuite task behind the interface of a robot."""

from pes_sim.world.world import World

__all__ = ["World"]
