"""The trunk in 8-bit integers: how near it stays, and which policies have that form."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from perception_stitching.operations.stitch import stitch
from pes_models.config.manifest import read_manifest, read_weights, write_policy_folder
from pes_models.errors import InputError
from pes_models.networks.pretrained import load_pretrained
from pes_models.networks.trunk import Trunk
from pes_models.networks.value_ranges import value_ranges
from pes_models.runtime.inference import open_runtime
from pes_models.runtime.int8_graph import int8_graph
from pes_models.runtime.onnx_session import open_session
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


def test_new_policies_have_it_also_when_stitched_or_adapted(trained, adapted, tmp_path):
    stitch(trained.base, trained.donor, tmp_path / "stitched", slot=2)
    for policy in (trained.base, tmp_path / "stitched", adapted.path):
        rounded, exact = (actions(policy, backend)[:, :3] for backend in ("int8", "eager"))
        assert 0 < np.abs(rounded - exact).mean() < 0.15 * np.abs(exact).mean()


def test_no_policy_is_rounded_unless_that_is_asked(trained):
    np.testing.assert_allclose(
        *(actions(trained.base, one) for one in ("auto", "eager")), atol=1e-2
    )
    assert open_runtime(trained.base).backend != "int8"


def test_a_policy_with_an_older_encoder_has_none(trained, tmp_path):
    manifest = read_manifest(trained.base)
    first, second = manifest.encoders
    older = replace(manifest, encoders=(first, replace(second, value_ranges=None)))
    write_policy_folder(tmp_path / "older", older, read_weights(trained.base, manifest))
    with pytest.raises(InputError, match="no 8-bit form"):
        open_runtime(tmp_path / "older", "int8")
