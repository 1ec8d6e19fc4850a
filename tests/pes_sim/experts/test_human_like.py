import numpy as np

from pes_models.robot.geometry import Pose
from pes_sim.experts.human_like import HumanLike
from pes_sim.experts.moves import Command

TOOL, PERIOD_S = Pose(), 0.05
AHEAD_AND_DOWN = TOOL.moved((0.06, 0.0, -0.04))


def offsets_m(placement, steps=300):
    """What a person commands of a tool that stays still, for one long move."""
    person = HumanLike(placement, PERIOD_S)
    command = Command(AHEAD_AND_DOWN, closed=False)
    return np.array([person(command, TOOL).target.position for _ in range(steps)])


def test_a_person_reacts_late():
    for placement in range(10):
        person = HumanLike(placement, PERIOD_S)
        closed = [person(Command(TOOL, step >= 20), TOOL).closed for step in range(80)]
        assert not any(closed[:23])
        assert closed[-1]


def test_a_person_pauses_and_moves_unevenly():
    speeds = np.linalg.norm(offsets_m(0), axis=1)
    assert 0.05 < np.mean(speeds == 0) < 0.4
    moving = speeds[speeds > 0]
    assert moving.std() > 0.15 * moving.mean()


def test_each_episode_keeps_to_one_of_three_ways():
    ways = {
        (round(y / x * 2), bool(z < -0.01))
        for x, y, z in (offsets_m(placement, 100).mean(axis=0) for placement in range(12))
    }
    assert ways == {(1, True), (-1, True), (0, False)}
