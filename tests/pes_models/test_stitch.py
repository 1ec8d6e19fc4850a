from dataclasses import replace

import numpy as np
import pytest
import torch

from perception_stitching.operations.stitch import stitch
from perception_stitching.operations.train import train
from pes_models.anchors.anchor_set import read_anchors
from pes_models.config.manifest import read_manifest, read_weights, write_policy_folder
from pes_models.dataset.folder import open_dataset
from pes_models.networks.devices import training_device
from pes_models.networks.policy import load_policy
from pes_models.runtime.inference import open_runtime
from pes_models.train.frame_cache import FeatureExtractor
from tests.support.synthetic import make_episode, make_policy, make_setup

pytestmark = pytest.mark.slow


def reach_error(policy, slot, cameras=None, blind=False):
    """The first move's mean error along the axis that only `slot` shows, for unseen spots."""
    runtime = open_runtime(policy, "eager", blind_slot=slot if blind else None)
    setup = make_setup(cameras or runtime.setup.camera_names)
    episodes = [make_episode(setup, seed, steps=1) for seed in range(5000, 5040)]
    errors = [runtime.act(one.observations()[0]) - one.action[0] for one in episodes]
    return np.abs(errors)[:, slot - 1].mean()


@pytest.mark.parametrize("slot", [1, 2])
def test_stitching_repairs_a_moved_camera_where_a_blind_slot_does_not(trained, tmp_path, pes, slot):
    out = tmp_path / "stitched"
    report = pes.json("stitch", trained.base, trained.donor, "--slot", slot, "--out", out)
    cameras = [one["camera"] for one in report["slots"]]
    assert cameras == [["back", "side"], ["front", "moved"]][slot - 1]
    error = reach_error(out, slot)
    assert error < 0.65 * reach_error(trained.base, slot, cameras)
    assert error < 0.65 * reach_error(out, slot, blind=True)


def test_a_plain_stitch_only_moves_files(trained, tmp_path, pes):
    pes.json("stitch", trained.base, trained.donor, "--slot", 2, "--plain", "--out", tmp_path / "s")
    names = ("encoder_2.safetensors", "view_2.safetensors", "outputs_2.safetensors")
    donated = {name: read_manifest(trained.donor).checksums[name] for name in names}
    assert (
        read_manifest(tmp_path / "s").checksums == read_manifest(trained.base).checksums | donated
    )
    assert reach_error(tmp_path / "s", 2) < reach_error(trained.base, 2, ["front", "moved"])


def test_a_stitched_policy_says_where_each_part_came_from(trained, tmp_path, pes):
    stitch(trained.base, trained.donor, tmp_path / "s", slot=2)
    report = pes.json("info", tmp_path / "s")
    kept, donated = (one["origin"] for one in report["slots"])
    assert report["kind"] == "policy"
    assert (kept["dataset"], donated["dataset"]) == ("source", "replay")
    assert donated["stitched_from"] == pes.json("info", trained.donor)["id"]


def test_a_stitched_encoder_can_be_donated_again_to_an_lstm(trained, tmp_path):
    train(trained.source, trained.anchors, tmp_path / "lstm", decoder="lstm", steps=20)
    stitch(trained.base, trained.donor, tmp_path / "once", slot=2)
    stitch(tmp_path / "lstm", tmp_path / "once", tmp_path / "twice", slot=2)
    policy, episodes = load_policy(tmp_path / "twice"), open_dataset(trained.replay).by_source()
    frames = read_anchors(trained.anchors).frames
    images = np.stack([episodes[name].images["moved"][step] for name, step in frames])
    # Training saw the trunk's features in bfloat16, whose rounding depends on the processor.
    encoder = policy.encoders[1]
    extractor = FeatureExtractor(encoder.trunk, training_device())
    with torch.no_grad():
        as_trained = encoder.represent(encoder.find_keypoints(extractor(images).float()))
        outputs = encoder(torch.from_numpy(images))
    torch.testing.assert_close(as_trained, encoder.anchor_outputs, atol=1e-3, rtol=0)
    wanted = policy.decoder.anchor_inputs[1]
    assert (outputs - wanted).norm() < 0.7 * (wanted - wanted.mean(dim=0)).norm()


def test_different_anchor_sets_are_refused_and_nothing_is_overwritten(trained, tmp_path, pes):
    other = make_policy(tmp_path, steps=1)
    (tmp_path / "out").write_text("kept")
    options = ("--slot", 2, "--out", tmp_path / "out", "--force")
    assert "anchor sets differ" in pes.refused("stitch", trained.base, other, *options)
    assert (tmp_path / "out").read_text() == "kept"


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"position_scale_m": 0.02}, "action scales"), ({"rate_hz": 10.0}, "rates")],
)
def test_different_action_settings_are_refused(trained, tmp_path, pes, change, cause):
    manifest = read_manifest(trained.donor)
    weights = read_weights(trained.donor, manifest)
    write_policy_folder(tmp_path / "donor", replace(manifest, setup=make_setup(**change)), weights)
    options = ("--slot", 2, "--out", tmp_path / "out")
    assert f"{cause} differ" in pes.refused("stitch", trained.base, tmp_path / "donor", *options)


def test_a_missing_slot_and_an_output_on_top_of_an_input_are_refused(trained, tmp_path, pes):
    command = ("stitch", trained.base, trained.donor, "--slot")
    for slot in (0, 3):
        assert "1 (front), 2 (side)" in pes.refused(*command, slot, "--out", tmp_path / "out")
    assert "destroy" in pes.refused(*command, 2, "--out", trained.base, "--force")


def test_one_camera_never_ends_up_in_two_slots(trained, tmp_path, pes):
    donor = tmp_path / "donor"
    train(trained.source, trained.anchors, donor, cameras=["side", "front"], steps=1)
    message = pes.refused("stitch", trained.base, donor, "--slot", 2, "--out", tmp_path / "out")
    assert "'front' in slots 1 and 2" in message
