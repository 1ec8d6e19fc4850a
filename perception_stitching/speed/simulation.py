"""One simulated step with two cameras, against robosuite as it comes."""

from contextlib import closing
from itertools import cycle
from typing import Any

from perception_stitching.speed.timing import medians_s
from pes_models.dataset.episode import Episode
from pes_models.robot.geometry import Pose
from pes_sim.stock import StockWorld
from pes_sim.world import World


def measure_simulation(episode: Episode, rounds: int) -> dict[str, Any]:
    """Time both simulators as they follow the demonstration there and back."""
    order = [*range(len(episode)), *reversed(range(len(episode)))]
    own_steps = cycle(order)
    # Stock robosuite takes deltas, so the way back is the way there, negated.
    actions = cycle([*episode.action, *(episode.action[::-1] * [*[-1] * 6, 1])])
    with World(episode.setup) as world, closing(StockWorld(episode.setup)) as stock:
        world.restore(episode.scene or world.scene())

        def ours() -> None:
            step = next(own_steps)
            world.step(Pose.from_array(episode.target[step]), episode.action[step, 6] > 0)
            world.observe()
            world.success()

        times_s = medians_s({"ours": ours, "stock": lambda: stock.step(next(actions))}, rounds, 5)
    return {
        "ms": 1e3 * times_s["ours"],
        "stock_ms": 1e3 * times_s["stock"],
        "ratios": {"sim_step": times_s["stock"] / times_s["ours"]},
    }
