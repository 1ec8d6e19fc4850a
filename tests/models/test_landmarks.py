from dataclasses import replace

import numpy as np

from perception_stitching.operations.train import train
from pes_models.landmarks import landmarks
from pes_models.policy import load_policy
from pes_models.presets import PRESETS
from tests.synthetic import make_episode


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

    monkeypatch.setitem(PRESETS, "default", replace(PRESETS["default"], landmark_weight=0.0))
    for seed, dataset in enumerate((trained.source, trained.replay), start=1):
        train(dataset, trained.anchors, tmp_path / str(seed), steps=300, seed=seed)
    without = disagreement(tmp_path / "1", tmp_path / "2")
    assert disagreement(trained.base, trained.donor) < 0.8 * without
