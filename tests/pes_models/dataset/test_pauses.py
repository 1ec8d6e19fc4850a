from dataclasses import replace

import numpy as np

from pes_models.dataset.pauses import active_steps
from tests.support.synthetic import make_episode


def demonstration():
    """Hesitate, descend, hesitate, grasp (the fingers lag, then take 4 steps), hesitate, turn."""
    action = np.zeros((30, 7), np.float32)
    action[:, 0] = 0.001
    action[3:6, 2] = -0.05
    action[:, 6] = np.where(np.arange(30) >= 10, 1, -1)
    action[25:28, 5] = 0.1
    widths_m = np.interp(np.arange(30), [12, 16], [0.08, 0.04])
    return replace(make_episode(steps=30), action=action, gripper_width_m=widths_m)


def test_pauses_are_skipped_but_the_wait_for_the_fingers_is_kept():
    kept = np.flatnonzero(active_steps(demonstration()))
    assert list(kept) == [3, 4, 5, 10, 11, 12, 13, 14, 15, 25, 26, 27]


def test_a_gripper_that_reports_no_width_keeps_its_switch():
    episode = replace(demonstration(), gripper_width_m=np.zeros(30))
    assert list(np.flatnonzero(active_steps(episode))) == [3, 4, 5, 10, 25, 26, 27]
