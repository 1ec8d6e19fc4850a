import numpy as np

from pes_sim.collect import first_success
from pes_sim.replay import ReplayJob, replay_episode


def test_a_slip_shows_empty_closed_fingers_with_the_label_to_open_and_can_be_replayed(world):
    tries = (first_success(world, index, seed=0, slip_share=1.0)[0] for index in range(10))
    episode = next(one for one in tries if one.gripper_width_m.min() < 0.008)
    empty = episode.gripper_width_m < 0.02
    assert (episode.action[empty, 6] == -1).all()
    assert (episode.gripper_commands[empty] == 1).any()

    replayed = replay_episode(world, ReplayJob(episode))
    assert replayed.success
    assert replayed.usable
    assert np.abs(replayed.gripper_width_m - episode.gripper_width_m).max() < 0.002
    assert np.array_equal(replayed.action, episode.action)
    assert np.array_equal(replayed.gripper_commands, episode.gripper_commands)


def test_without_a_slip_the_gripper_does_what_the_label_says(world):
    episode, _ = first_success(world, 0, seed=0, slip_share=0.0)
    assert np.array_equal(episode.gripper_commands, episode.action[:, 6])
