"""The benchmark's own arithmetic. No test here depends on how long anything takes."""

import os
import venv

import numpy as np
import pytest
from sklearn.cluster import KMeans

from perception_stitching.speed.anchors import inertia, measure_anchors
from perception_stitching.speed.timing import medians_s
from tests.support.synthetic import make_episode


def test_the_two_sides_are_timed_by_turns_after_a_warm_up():
    calls = []
    medians_s({name: lambda name=name: calls.append(name) for name in "ab"}, rounds=2, calls=2)
    assert "".join(calls) == "abaabbaabb"


def test_inertia_is_scikit_learn_s():
    points = np.random.default_rng(0).normal(size=(200, 5))
    kmeans = KMeans(4, random_state=0, tol=0).fit(points)
    assert inertia(points, kmeans.labels_) == pytest.approx(kmeans.inertia_)


def test_anchors_cluster_about_as_tightly_as_k_means_on_raw_pixels():
    figures = measure_anchors([make_episode(seed=seed) for seed in range(60)], 400, 32)
    assert figures["frames"] == 400
    assert 0.85 < figures["inertia_ratio"] < 1.1


def test_an_unknown_part_lists_the_valid_ones(pes):
    assert "Did you mean 'inference'" in pes.refused("bench", "speed", "--parts", "inferance")


def test_a_peer_without_either_library_is_refused(pes, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    refusal = pes.refused("bench", "speed", "--peer", tmp_path / "bare/bin/python")
    assert "neither robomimic nor LeRobot" in refusal


@pytest.mark.parametrize("library", ["robomimic", "lerobot"])
def test_a_peer_s_policy_is_timed(pes, library):
    if not (python := os.environ.get(f"PES_{library.upper()}_PYTHON")):
        pytest.skip(f"No Python with {library} is named")
    report = pes.json("bench", "speed", "--quick", "--parts", "inference", "--peer", python)
    assert report[library]["ms"] > 0
