"""A stitch of policies that learnt from many of the same steps."""

import numpy as np
import pytest
import torch

from perception_stitching.operations.adapt import adapt
from perception_stitching.operations.stitch import stitch
from pes_models.config.manifest import read_manifest, read_weights
from pes_models.config.step_outputs import StepOutputs, step_keys
from pes_models.dataset.folder import open_dataset
from pes_models.networks.alignment import aligned_on_anchors, aligned_on_steps
from pes_models.networks.policy import load_policy
from pes_models.runtime.inference import open_runtime
from tests.support.synthetic import make_episode

pytestmark = pytest.mark.slow


@pytest.fixture
def bent(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("pes_models.stitch.MIN_SHARED_STEPS", 100)
    stitch(trained.base, trained.donor, tmp_path / "bent", slot=2)
    monkeypatch.undo()
    return tmp_path / "bent"


@torch.no_grad()
def outputs(policy, dataset, camera):
    episodes = sorted(open_dataset(dataset).by_source().items())
    images = np.concatenate([episode.images[camera][:] for _, episode in episodes])
    return load_policy(policy).encoders[1](torch.from_numpy(images))


def test_stored_outputs_pair_by_episode_and_step_whatever_their_order():
    keys = np.concatenate([step_keys("first", 3), step_keys("second", 2)])
    values = np.outer(np.arange(5), [1, -2, 0.5]).astype(np.float32)
    some = StepOutputs.from_bytes(StepOutputs(keys[[4, 1, 2]], values[[4, 1, 2]]).to_bytes())
    own, others = StepOutputs(keys, values).paired_with(some)
    assert sorted(own[:, 0]) == [1, 2, 4]
    np.testing.assert_allclose(others, own, atol=0.01)


def test_a_bent_map_follows_what_no_linear_one_can():
    anchors, steps = np.split(np.random.default_rng(0).normal(size=(2064, 4)), [64])
    encoder, wanted = {"anchor_outputs": anchors, "mean_output": np.zeros(4)}, np.abs(anchors)
    maps = aligned_on_steps(encoder, steps, np.abs(steps)), aligned_on_anchors(encoder, wanted)
    bent, linear = (np.abs(one["anchor_outputs"] - wanted).mean() for one in maps)
    assert bent < linear / 4


def test_the_stored_encoder_applies_that_map(trained, bent, tmp_path):
    stitch(trained.base, trained.donor, tmp_path / "few_steps", slot=2)
    assert read_manifest(tmp_path / "few_steps").encoders[1].alignment_width is None
    encoder, donor = (load_policy(one).encoders[1] for one in (bent, trained.donor))
    encoder.interface = torch.nn.Identity()
    mapped = encoder.represent(donor.anchor_outputs)
    torch.testing.assert_close(mapped, encoder.anchor_outputs, atol=1e-3, rtol=0)


def test_it_gives_the_same_actions_in_each_backend(bent):
    eager, onnx = (open_runtime(bent, backend) for backend in ("eager", "onnx"))
    observation = make_episode(eager.setup, steps=1).observations()[0]
    np.testing.assert_allclose(onnx.act(observation), eager.act(observation), atol=1e-3)


def test_its_encoder_can_be_donated_again(trained, bent, tmp_path):
    stitch(trained.base, bent, tmp_path / "again", slot=2)
    once, again = (outputs(one, trained.replay, "moved") for one in (bent, tmp_path / "again"))
    assert (again - once).norm() < 0.5 * once.norm()


def test_a_repair_keeps_what_the_decoder_knew_and_drops_what_is_stale(trained, bent, tmp_path):
    adapt(bent, trained.replay, trained.source, tmp_path / "back", slots=[2], episodes=3)
    first = read_weights(trained.base, read_manifest(trained.base))
    for policy in (bent, tmp_path / "back"):
        files = read_weights(policy, read_manifest(policy))
        assert files["inputs_2.safetensors"] == first["outputs_2.safetensors"]
        assert "outputs_2.safetensors" not in files
