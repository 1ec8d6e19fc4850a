"""The trunk in 8-bit integers: how near it stays, and which policies run on it unasked."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from perception_stitching.operations.stitch import stitch
from perception_stitching.operations.train import train
from pes_models.config.manifest import read_manifest, read_weights, write_policy_folder
from pes_models.errors import InputError
from pes_models.networks.int8_graph import int8_graph
from pes_models.networks.onnx_session import open_session
from pes_models.networks.pretrained import load_pretrained
from pes_models.networks.trunk import Trunk
from pes_models.networks.value_ranges import value_ranges
from pes_models.runtime.inference import open_runtime
from tests.support.synthetic import make_episode

pytestmark = pytest.mark.slow

EPISODE = make_episode(seed=9000)
FRAMES = EPISODE.images["front"]


def relative_error(trunk, frames=FRAMES):
    session = open_session(int8_graph(trunk, value_ranges(trunk, FRAMES)))
    with torch.no_grad():
        exact = trunk(torch.from_numpy(frames)).numpy()
    return np.linalg.norm(session.run(None, {"images": frames})[0] - exact) / np.linalg.norm(exact)


def actions(policy, backend):
    runtime = open_runtime(policy, backend)
    return np.array([runtime.act(seen) for seen in EPISODE.observations()])


@pytest.mark.parametrize("gain", [0.5, 1, 1.5])
def test_the_pretrained_features_stay_near_in_dim_and_bright_light(gain):
    trunk = Trunk(frozen=True)
    load_pretrained(trunk)
    assert relative_error(trunk, (gain * FRAMES).clip(0, 255).astype(np.uint8)) < 0.2


def test_a_whole_trunk_stays_near_also_with_a_channel_that_has_only_a_bias():
    torch.manual_seed(0)
    trunk = Trunk(frozen=False).eval()
    with torch.no_grad():
        trunk.layer4[1].bn2.weight[0], trunk.layer4[1].bn2.bias[0] = 0, 50
    assert relative_error(trunk) < 0.1


def test_new_policies_run_as_they_learnt_also_when_stitched_or_adapted(trained, adapted, tmp_path):
    stitch(trained.base, trained.donor, tmp_path / "stitched", slot=2)
    usual = "int8" if trained.report["device"] == "cpu" else "onnx"
    for policy in (trained.base, tmp_path / "stitched", adapted.path):
        assert open_runtime(policy, "cpu").backend == usual
    rounded, exact = (actions(trained.base, backend)[:, :3] for backend in ("int8", "eager"))
    assert 0 < np.abs(rounded - exact).mean() < 0.1 * np.abs(exact).mean()


def test_an_older_encoder_keeps_its_actions_and_takes_the_policy_with_it(trained, tmp_path):
    manifest = read_manifest(trained.base)
    first, second = manifest.encoders
    older = replace(manifest, encoders=(first, replace(second, origin={}, value_ranges=None)))
    write_policy_folder(tmp_path / "older", older, read_weights(trained.base, manifest))
    exact = actions(trained.base, "eager")
    np.testing.assert_allclose(actions(tmp_path / "older", "cpu"), exact, atol=1e-3)
    with pytest.raises(InputError, match="no 8-bit form"):
        open_runtime(tmp_path / "older", "int8")


def test_a_trunk_that_was_tuned_is_rounded_only_if_that_is_asked(trained, tmp_path):
    train(trained.source, trained.anchors, tmp_path / "policy", steps=1, fine_tune=True)
    assert open_runtime(tmp_path / "policy", "cpu").backend == "onnx"
    assert np.isfinite(actions(tmp_path / "policy", "int8")).all()
