import numpy as np
import pytest

from perception_stitching.operations.train import train
from pes_models.networks.policy import load_policy
from pes_models.train.landmarks import has_two_places, landmarks
from tests.support.synthetic import make_episode

pytestmark = pytest.mark.slow


def test_the_grasp_landmark_is_where_the_object_is_before_during_and_after():
    episode = make_episode()
    episode.action[:, 6] = [-1, -1, -1, 1, 1, 1, -1, -1]
    marks, positions = landmarks(episode), episode.pose[:, :3]
    np.testing.assert_array_equal(marks[:, 3:6], positions[[3, 3, 3, 3, 4, 5, 5, 5]])
    np.testing.assert_array_equal(marks[:, 6:9], positions[[7] * 8])
    episode.action[:, 6] = -1
    np.testing.assert_array_equal(landmarks(episode)[:, 3:6], positions)


def test_landmarks_make_separate_encoders_agree_better(trained, tmp_path, monkeypatch):
    def disagreement(*policies):
        first, second = (load_policy(one).encoders[1].anchor_outputs for one in policies)
        return float((first - second).norm() / first.norm())

    monkeypatch.setattr("pes_models.train.loop.has_two_places", lambda episodes: True)
    for seed, dataset in enumerate((trained.source, trained.replay), start=1):
        train(dataset, trained.anchors, tmp_path / str(seed), steps=300, seed=seed)
    without = disagreement(trained.base, trained.donor)
    assert disagreement(tmp_path / "1", tmp_path / "2") < 0.8 * without


def test_only_tasks_with_two_independent_places_get_landmarks():
    def episodes(end_of):
        made = [make_episode(seed=seed) for seed in range(30)]
        for episode in made:
            episode.action[:, 6] = [-1] * 5 + [1] * 3
            episode.pose[-1, :3] = end_of(episode.pose[5, :3])
        return made

    random = np.random.default_rng(0)
    stacked = episodes(lambda grasp: random.uniform(-0.08, 0.08, 3))
    assert has_two_places(stacked)
    assert not has_two_places(stacked[:5])
    assert not has_two_places(episodes(lambda grasp: grasp + np.array([0, 0, 0.1])))
    assert not has_two_places(episodes(lambda grasp: [0.1, 0.2, 0.9]))
