import numpy as np
import pytest

from pes_models.config.manifest import read_manifest
from pes_models.dataset.folder import open_dataset
from pes_models.dataset.split import is_held_out
from tests.support.exchange.files import DELTA, write_demos
from tests.support.synthetic import make_episode, make_setup

pytestmark = pytest.mark.slow

CAMERAS = ("front", "side", "moved")


def demo(seed, cameras):
    episode = make_episode(make_setup(CAMERAS), seed)
    return {
        "actions": episode.action,
        "obs/robot0_eef_pos": episode.pose[:, :3],
        "obs/robot0_eef_quat": episode.pose[:, 3:],
        "obs/robot0_gripper_qpos": episode.gripper_width_m,
        **{f"obs/{name}_image": episode.images[name] for name in cameras},
    }


def import_demos(pes, folder, seeds, cameras, masks=None):
    demos = {f"demo_{index}": demo(seed, cameras) for index, seed in enumerate(seeds)}
    file = write_demos(folder.with_suffix(".hdf5"), demos, masks)
    pes.json("import", file, *DELTA, "--size", 32, "--cameras", ",".join(cameras), "--out", folder)
    return folder


def train(pes, dataset, out, *options):
    anchors = dataset.with_name("anchors.json")
    pes.json("train", dataset, "--anchors", anchors, "--steps", 3, "--out", out, *options)
    return out


@pytest.mark.parametrize("files", [1, 2])
def test_imported_views_of_the_same_trajectories_serve_as_a_replay(pes, tmp_path, files):
    if files == 1:
        first = second = import_demos(pes, tmp_path / "all", range(4), CAMERAS)
    else:
        first = import_demos(pes, tmp_path / "first", range(4), ("front", "side"))
        second = import_demos(pes, tmp_path / "second", [2, 0, 3, 1], ("front", "moved"))
    pes.json("anchors", first, second, "--count", 8, "--out", tmp_path / "anchors.json")
    base = train(pes, first, tmp_path / "base", "--cameras", "front,side")
    donor = train(pes, second, tmp_path / "donor", "--cameras", "front,moved", "--seed", 1)
    pes.json("stitch", base, donor, "--slot", 2, "--out", tmp_path / "stitched")
    options = ["--slot", 2, "--cameras", "moved", "--episodes", 3, "--out", tmp_path / "adapted"]
    adapted = pes.json("adapt", base, first, second, *options)
    assert (adapted["episodes"], adapted["held_out_episodes"], adapted["dropped_frames"]) == (
        3,
        1,
        0,
    )
    for policy in ("stitched", "adapted"):
        report = pes.json("check", tmp_path / policy, second)
        assert [slot["camera"] for slot in report["slots"]] == ["front", "moved"]
        assert report["held_out_episodes"] == 1


def test_trajectories_pair_by_content_and_others_do_not(pes, tmp_path):
    first = import_demos(pes, tmp_path / "first", [0, 1], ("front",))
    second = import_demos(pes, tmp_path / "second", [1, 0], ("side",))
    twins = open_dataset(second).by_source()
    assert all(np.array_equal(one.pose, twins[one.id].pose) for one in open_dataset(first).episodes)
    other = import_demos(pes, tmp_path / "other", [2, 3], ("side",))
    message = pes.refused("anchors", first, other, "--count", 4, "--out", tmp_path / "anchors.json")
    assert "share no trajectory" in message


def test_the_valid_mask_is_what_training_holds_out(pes, tmp_path):
    masks = {"train": ["demo_0", "demo_2"], "valid": ["demo_1", "demo_3"]}
    dataset = import_demos(pes, tmp_path / "data", range(4), ("front", "side"), masks)
    pes.json("anchors", dataset, "--count", 8, "--out", tmp_path / "anchors.json")
    learnt = read_manifest(train(pes, dataset, tmp_path / "policy")).encoders[0].fitted_on
    episodes = open_dataset(dataset).episodes
    assert list(map(is_held_out, episodes)) == [False, True, False, True]
    assert set(learnt) == {episodes[0].id, episodes[2].id}
