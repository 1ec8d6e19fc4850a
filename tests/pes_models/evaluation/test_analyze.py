import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from pes_models.anchors.anchor_set import read_anchors
from pes_models.config.manifest import read_manifest
from pes_models.evaluation.encoder_probe import probe
from pes_models.evaluation.latent_distances import latent_distances
from pes_models.networks.encoders import Encoder
from pes_models.networks.representations import REPRESENTATIONS
from pes_models.stitch import stitch_policies
from tests.support.synthetic import make_replay

pytestmark = pytest.mark.slow


def command(trained, out, second=None, replay=None):
    paths = (trained.base, second or trained.donor, trained.source, replay or trained.replay)
    return ("analyze", *paths, "--slot", 2, "--out", out)


@pytest.mark.parametrize(("name", "metric"), [("cosine", "cosine"), ("l2", "euclidean")])
def test_the_distances_are_scipys(name, metric):
    first, second = np.random.default_rng(0).normal(size=(2, 2, 5, 3))
    found = latent_distances(first, second, [np.linspace(0, 1, 5)] * 2)
    same = [cdist(*pair, metric) for pair in zip(first, second, strict=True)]
    other = [cdist(*pair, metric) for pair in zip(first, second[::-1], strict=True)]
    assert found["paired"][name] == pytest.approx(np.mean([one.diagonal() for one in same]))
    assert found["same_phase"][name] == pytest.approx(np.mean([one.diagonal() for one in other]))
    assert found["mismatched"][name] == pytest.approx(np.mean(other))


def test_encoders_agree_on_the_same_state_and_aligned_means_the_stitch(trained, tmp_path, pes):
    report = pes.json(*command(trained, tmp_path / "out"))
    assert report == json.loads((tmp_path / "out" / "analysis.json").read_text())
    assert report["pictures"] == ["anchors.png", "keypoints.png", "pca.png"]
    assert all(cv2.imread(str(tmp_path / "out" / name)).std() > 10 for name in report["pictures"])
    aligned = report["distances"]["aligned"]
    assert aligned["paired"]["l2"] < 0.5 * aligned["mismatched"]["l2"]
    assert aligned["paired"]["l2"] < report["distances"]["unstitched"]["paired"]["l2"]
    stitch_policies(trained.base, trained.donor, 2, tmp_path / "stitched")
    stitched = pes.json(*command(trained, tmp_path / "out", tmp_path / "stitched"), "--force")
    assert stitched["distances"]["plain"]["paired"] == pytest.approx(aligned["paired"], rel=1e-3)


def test_anchors_and_badly_replayed_frames_are_not_compared(trained, tmp_path, pes):
    errors_m = dict.fromkeys(range(6, 40), 0.05)
    replay = make_replay(tmp_path / "replay", trained.source, errors_m=errors_m)
    anchors = sum(int(name[-7:]) < 6 for name, _ in read_anchors(trained.anchors).frames)
    assert anchors
    assert pes.json(*command(trained, tmp_path / "out", replay=replay))["frames"] == 48 - anchors


def test_an_encoder_is_at_no_distance_from_itself_and_a_missing_sheet_is_told(
    trained, tmp_path, pes
):
    alone = shutil.copytree(trained.source, tmp_path / "data")
    options = ("--slot", 1, "--episodes", 2, "--out", tmp_path / "out")
    status, text, warning = pes.run("analyze", trained.base, trained.base, alone, *options)
    assert status == 0
    assert text.splitlines()[3].split()[:4] == ["plain", "0.000", "/", "0.000"]
    assert "--anchors" in warning


@pytest.mark.parametrize("interface", REPRESENTATIONS)
def test_a_keypoint_is_placed_on_its_cell_and_counts_only_if_it_moves(trained, interface):
    encoder = Encoder(replace(read_manifest(trained.base).encoders[0], interface=interface), 84)
    cells = torch.zeros(2, encoder.keypoints.maps.out_features, dtype=torch.long)
    cells[1, 5] = 3 * 11 + 10
    found = probe(encoder, [encoder.keypoints.grid[cells].flatten(1)], 84)
    np.testing.assert_allclose(found.pixels[0][1, 5], (80, 24), atol=1e-4)
    assert np.flatnonzero(found.influence).tolist() == [5]


def test_what_cannot_be_compared_is_refused(trained, tiny_policy, tmp_path, pes):
    out, other_anchors = tmp_path / "out", tiny_policy.parent / "anchors.json"
    assert "anchor sets differ" in pes.refused(*command(trained, out, tiny_policy))
    assert "'moved', is not in" in pes.refused(*command(trained, out, replay=trained.source))
    assert "two names" in pes.refused(*command(trained, out), "--cameras", "side")
    assert "trained with" in pes.refused(*command(trained, out), "--anchors", other_anchors)
    assert "no slot 3" in pes.refused(*command(trained, out), "--slot", 3)
    assert not out.exists()
