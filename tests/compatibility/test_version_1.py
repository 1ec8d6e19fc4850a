"""Files of format version 1, which every release must open. Never remake them or their values."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from pes_calibration.intrinsics import read_intrinsics
from pes_models.anchors.anchor_set import check_anchors, read_anchors
from pes_models.config.manifest import read_manifest, read_views
from pes_models.dataset.folder import open_dataset
from pes_ros.rig.loading import load_rig
from tests.compatibility.make_archive import actions_of, agent_actions


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("version_1")
    shutil.unpack_archive(Path(__file__).with_name("version_1.tar.xz"), folder)
    return folder


@pytest.fixture(scope="module")
def recorded(files):
    """What the release that made the files read from them."""
    return json.loads((files / "recorded.json").read_text())


def holds(found, wanted):
    """Later releases may add keys."""
    if isinstance(wanted, dict):
        return all(holds(found[key], value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(holds, found, wanted))
    return found == wanted


@pytest.mark.parametrize("name", ["demonstrations", "replays", "anchors.json", "mlp", "lstm"])
def test_each_passes_verification(pes, files, name):
    kinds = {"anchors.json": "anchors", "mlp": "policy", "lstm": "policy"}
    assert pes.json("info", files / name)["kind"] == kinds.get(name, "dataset")


def test_the_dataset_keeps_its_values(files):
    dataset = open_dataset(files / "demonstrations")
    setup, first = dataset.setup, dataset.episodes[0]
    assert (len(dataset.episodes), dataset.steps, setup.task) == (3, 18, "reach")
    cameras = [(camera.name, camera.size, camera.crop) for camera in setup.cameras]
    assert cameras == [("front", 32, (80, 0, 480, 480)), ("side", 32, None)]
    actions = setup.actions
    scales = (actions.position_scale_m, actions.rotation_scale_rad, actions.rate_hz)
    assert (*scales, actions.reference) == (0.05, 0.5, 20, "target")
    assert (first.id, first.success, first.replay) == ("synthetic0000000", True, None)
    assert first.scene["goal_xy"] == pytest.approx([0.021914, -0.036834], abs=1e-6)
    assert (first.stamps_s[5], first.gripper_width_m[5]) == (0.25, 0.08)
    assert first.pose[1] == pytest.approx([-0.049605, -0.067225, 0.9, 1.0, 0.0, 0.0, 0.0], abs=1e-6)
    assert first.target[1] == pytest.approx(
        [-0.031725, -0.059627, 0.9, 1.0, 0.0, 0.0, 0.0], abs=1e-6
    )
    assert first.action[1] == pytest.approx(
        [0.357593, 0.151955, 0.0, 0.0, 0.0, 0.0, -1.0], abs=1e-6
    )
    assert first.extras["joints"][5].tolist() == [2.5, 2.75]
    # The top left of one frame, by colour, so that a flip or an exchange of channels shows.
    corners = [first.images[name][1, :16, :12].sum(axis=(0, 1)) for name in setup.camera_names]
    assert np.array(corners).tolist() == [[7681, 7680, 10561], [7777, 7680, 10933]]


def test_the_replays_still_pair_with_their_sources_and_the_anchors(files):
    replays, anchors = open_dataset(files / "replays"), read_anchors(files / "anchors.json")
    log = replays.episodes[0].replay
    assert list(replays.by_source()) == ["synthetic0000000", "synthetic0000001"]
    assert replays.episodes[2].replay.failure == "blocked"
    assert log.source_step.tolist() == [0, 1, 2, 3, 4, 5]
    assert (log.position_error_m[3], log.rotation_error_rad[3]) == (0.002, 0)
    assert (anchors.id, len(anchors)) == ("28d53e0487c5eb9e", 8)
    assert anchors.frames[-1] == ("synthetic0000001", 4)
    check_anchors(anchors, replays)


@pytest.mark.parametrize("policy", ["mlp", "lstm"])
def test_each_policy_acts_as_it_did(files, recorded, policy):
    seeing, blind = recorded[policy], recorded[f"{policy}, blind"]
    assert np.abs(np.subtract(seeing, blind)).max() > 0.01, "the images must matter"
    np.testing.assert_allclose(actions_of(policy, files, backend="eager"), seeing, atol=2e-4)
    now_blind = actions_of(policy, files, backend="eager", blind_slot=2)
    np.testing.assert_allclose(now_blind, blind, atol=2e-4)


def test_a_policy_keeps_its_cameras_anchors_and_views(files):
    manifest = read_manifest(files / "mlp")
    assert manifest.setup.camera_names == ("front", "moved")
    assert {encoder.anchor_set for encoder in manifest.encoders} == {"28d53e0487c5eb9e"}
    assert [view.background.shape for view in read_views(files / "mlp")] == [(32, 32, 3)] * 2


@pytest.mark.parametrize("agent", ["pieg", "pieg-moments", "drq", "rrl"])
def test_each_agent_acts_as_it_did(pes, files, recorded, agent):
    summary = pes.json("info", files / agent)
    assert (summary["kind"], summary["steps"], summary["episodes"]) == ("agent", 10, 1)
    assert np.ptp(recorded[agent], axis=0).max() > 0.005, "the images must matter"
    np.testing.assert_allclose(agent_actions(files / agent), recorded[agent], atol=2e-4)


def test_the_rig_means_what_it_did_defaults_included(files, recorded):
    rig = load_rig(files / "rig.yaml")
    assert (rig.cameras[1].serial, rig.gripper.closed_position) == ("000000000002", 0.7929)
    assert holds(rig.model_dump(mode="json"), recorded["rig"])


def test_the_calibration_keeps_its_values(files):
    lens = read_intrinsics(files / "intrinsics.yaml")
    assert (lens.width, lens.height, lens.model) == (640, 480, "plumb_bob")
    assert lens.matrix.tolist() == [[610.5, 0, 321.25], [0, 611.5, 239.75], [0, 0, 1]]
    assert lens.distortion.tolist() == [0.1, -0.2, 0.001, 0.002, 0.05]
