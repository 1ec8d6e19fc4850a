from dataclasses import replace

import numpy as np

from pes_models.dataset.episode import INTERVENTION, TrialLog
from pes_models.train.keyframes import keyframes
from tests.support.synthetic import DOWN, make_episode


def gripping(closed, xs_m):
    """An episode whose arm stands at each of `xs_m` in turn, and is told to go 1 cm further."""
    episode = make_episode(steps=len(closed))
    action = np.zeros((len(closed), 7), np.float32)
    action[:, 0] = 0.01 / episode.setup.actions.position_scale_m
    action[:, 6] = np.where(closed, 1, -1)
    return replace(episode, action=action, pose=np.array([[x, 0, 0.9, *DOWN] for x in xs_m]))


def test_each_step_is_labelled_with_the_next_grasp_or_else_the_next_release():
    episodes = [
        gripping([0, 0, 1, 1, 0, 0], [0, 0, grasp_m, 0, release_m, 0])
        for grasp_m, release_m in ((0.1, 0.9), (0.3, 0.5))
    ]
    labels, nan = keyframes(episodes, np.array(DOWN)), np.nan
    grasps, releases = labels[:, 0].reshape(2, 6), labels[:, 6].reshape(2, 6)
    np.testing.assert_allclose(grasps, [[x, x, nan, nan, nan, nan] for x in (-1, 1)], atol=1e-5)
    np.testing.assert_allclose(releases, [[nan, nan, x, x, nan, nan] for x in (1, -1)], atol=1e-5)
    assert np.nanmax(np.abs(labels[:, 1:6])) < 1e-5


def test_a_gripper_that_never_closes_gives_no_label_and_one_that_never_opens_gives_the_end():
    assert np.isnan(keyframes([gripping([0, 0], [0, 1])], np.array(DOWN))).all()
    pushes = [gripping([1, 1], [0, end_m]) for end_m in (0.2, 0.6)]
    np.testing.assert_allclose(keyframes(pushes, np.array(DOWN))[:, 6], [-1, -1, 1, 1], atol=1e-5)


def test_a_grasp_that_the_policy_made_is_no_label():
    trial = replace(
        gripping([0, 1, 0, 0, 1], [0, 0.1, 0, 0, 0.3]),
        trial=TrialLog("0123", "policy"),
        extras={INTERVENTION: np.array([True, False, False, True, True])},
    )
    known = np.isfinite(keyframes([trial], np.array(DOWN))[:, 0])
    assert known.tolist() == [False, False, True, True, False]
