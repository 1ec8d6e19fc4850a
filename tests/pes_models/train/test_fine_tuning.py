import pytest
import torch

from perception_stitching.operations.adapt import adapt
from perception_stitching.operations.check import check
from perception_stitching.operations.stitch import stitch
from perception_stitching.operations.train import train
from pes_models.networks.policy import load_policy

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tuned(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("tuned") / "policy"
    train(trained.source, trained.anchors, path, steps=80, seed=1, fine_tune=True)
    return path


def trunk(policy, slot=2):
    return load_policy(policy).encoders[slot - 1].trunk.state_dict()


def test_the_trunks_weights_move_a_little_and_its_statistics_stay(tuned, trained):
    before, after = trunk(trained.base), trunk(tuned)
    for name, values in before.items():
        learns = name.endswith(("weight", "bias"))
        assert torch.equal(values, after[name]) != learns, name
        assert (values - after[name]).abs().max() < 0.05
    assert load_policy(tuned).manifest.encoders[1].origin["fine_tuned"]


def test_a_fine_tuned_policy_stitches_and_adapts(tuned, trained, tmp_path):
    def error(policy, dataset):
        return check(policy, dataset)["motion_error"]

    stitch(trained.donor, tuned, tmp_path / "half", slot=1)
    stitch(tmp_path / "half", tuned, tmp_path / "stitched", slot=2)
    assert error(tmp_path / "stitched", trained.source) < 0.5
    report = adapt(
        tuned, trained.source, trained.replay, tmp_path / "adapted", slots=[2], episodes=10
    )
    assert report["action_error"] < 1.5 * report["original_action_error"]
    kept = trunk(tmp_path / "adapted")
    assert all(torch.equal(values, kept[name]) for name, values in trunk(tuned).items())


def test_a_trunk_that_is_not_pretrained_cannot_be_fine_tuned(pes, tmp_path):
    command = ("train", tmp_path / "data", "--anchors", tmp_path / "a", "--out", tmp_path / "out")
    assert "--fine-tune needs" in pes.refused(*command, "--fine-tune", "--preset", "paper")
