from dataclasses import replace

import numpy as np
import pytest
import torch

from pes_models.anchors.anchor_set import choose_anchors
from pes_models.config.manifest import EncoderSpec
from pes_models.config.methods import METHODS, with_method
from pes_models.config.presets import PRESETS
from pes_models.config.training import TrainingConfig
from pes_models.dataset.folder import open_dataset
from pes_models.errors import InputError
from pes_models.networks.policy import Policy, load_policy
from pes_models.networks.representations import REPRESENTATIONS
from pes_models.runtime.inference import open_runtime
from pes_models.train.learner import Learner
from pes_models.train.loop import train_policy
from tests.support.synthetic import make_dataset, make_episode, make_policy, make_setup

pytestmark = pytest.mark.slow

ANCHORS = torch.tensor([[2.0, 0.0], [0.0, 5.0]])
POINT = torch.tensor([[3.0, 4.0]])
# Of (0.6, 0.8) to (1, 0) and to (0, 1): cosine, L1, L2 and L-infinity.
MEASURES = torch.tensor([[0.6, 0.8], [1.2, 0.8], [0.8**0.5, 0.4**0.5], [0.8, 0.6]])


def plain_interface(name):
    interface = REPRESENTATIONS[name](EncoderSpec("id", 2, "frozen", name, keypoints=1))
    interface.requires_grad_(False).embed.weight.copy_(torch.eye(2))
    interface.embed.bias.zero_()
    interface.fix_anchors(ANCHORS)
    return interface


@pytest.mark.parametrize(
    ("name", "expected"),
    [("cosine", [0.6, 0.8]), ("absolute", [3.0, 4.0]), ("linear_sum", [0.69944, 0.77325])],
)
def test_an_interface_gives_the_values_worked_out_by_hand(name, expected):
    assert plain_interface(name)(POINT)[0].tolist() == pytest.approx(expected, abs=1e-5)


def test_the_non_linear_sum_gives_each_measure_a_layer_of_its_own():
    interface = plain_interface("non_linear_sum")
    expected = sum(
        torch.tanh(layer[1]((measure - measure.mean()) / measure.std(correction=0)))
        for layer, measure in zip(interface.layers, MEASURES, strict=True)
    )
    torch.testing.assert_close(interface(POINT)[0], expected, atol=2e-3, rtol=0)


@pytest.mark.parametrize("name", REPRESENTATIONS)
def test_a_frame_that_is_an_anchor_has_a_finite_gradient(name):
    keypoints = ANCHORS.clone().requires_grad_()
    plain_interface(name).with_live_anchors(keypoints, ANCHORS).output.sum().backward()
    assert keypoints.grad.isfinite().all()


def test_l1_and_l2_add_their_penalty_to_pes_s_loss():
    frames = [torch.rand(6, 16, 128, generator=torch.Generator().manual_seed(0))]
    losses = {}
    for method in ("no-disentanglement", "pes", "l1-l2"):
        torch.manual_seed(0)
        preset = replace(with_method(PRESETS["default"], method), interface_noise=0.0)
        policy = Policy(preset.manifest(make_setup(["front"]), "id", 6))
        encoder = policy.encoders[0]
        embeddings = encoder.interface.embed(encoder.find_keypoints(frames[0])).detach()
        learner = Learner(policy, preset, frames, 1, torch.float32)
        losses[method] = float(learner.step(frames, torch.zeros(6, 1, 9), torch.zeros(6, 1, 7)))
    penalty = 0.001 * float(embeddings.abs().mean() + embeddings.square().mean())
    assert losses["l1-l2"] - losses["pes"] == pytest.approx(penalty, rel=0.05)
    assert losses["pes"] > losses["no-disentanglement"]


@pytest.mark.parametrize("method", ["plain-modular", "linear-sum", "non-linear-sum"])
def test_a_rival_method_trains_and_runs_alike_in_every_backend(tmp_path, method):
    policy = make_policy(tmp_path, method=method)
    assert load_policy(policy).manifest.encoders[0].interface == METHODS[method]["interface"]
    seen = make_episode().observations()[0]
    actions = [open_runtime(policy, backend).act(seen) for backend in ("eager", "onnx")]
    np.testing.assert_allclose(*actions, atol=1e-3)


def test_an_unknown_method_gets_the_valid_ones():
    with pytest.raises(InputError, match="linear-sum"):
        with_method(PRESETS["default"], "linear_sum")


def test_anchors_may_come_from_episodes_that_are_not_learnt_from(tmp_path):
    good = open_dataset(make_dataset(tmp_path / "good"))
    failed = open_dataset(make_dataset(tmp_path / "failed", seed=1))
    anchors, out = choose_anchors(failed, 6), tmp_path / "policy"
    # Three steps do not teach keypoints to follow a translation, and anchors are as trained.
    train_policy(good, anchors, out, TrainingConfig(shift=False, steps=3), anchor_data=failed)
    policy = load_policy(out)
    assert policy.manifest.encoders[0].fitted_on.keys() < good.by_source().keys()
    images = [failed.by_source()[name].images["front"][step] for name, step in anchors.frames]
    with torch.no_grad():
        outputs = policy.encoders[0](torch.from_numpy(np.stack(images)))
    assert outputs.argmax(dim=1).tolist() == list(range(6))
