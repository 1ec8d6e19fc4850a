from dataclasses import replace

import h5py
import numpy as np
import pytest

from pes_models.dataset.folder import open_dataset
from pes_models.dataset.split import is_held_out
from tests.support.exchange.files import assert_same, imported, refusal, rich_dataset
from tests.support.synthetic import make_dataset, make_setup

FORMATS = pytest.mark.parametrize("format", ["robomimic", "lerobot"])


@pytest.fixture
def dataset(tmp_path):
    return rich_dataset(tmp_path / "deep/down/data")


def exported(pes, dataset, format, *options):
    out = dataset.with_name("sortie é")
    report = pes.json("export", dataset, "--format", format, "--out", out, *options)
    assert report["episodes"] == 3
    return out


@FORMATS
def test_a_round_trip_keeps_every_value_and_writes_nowhere_else(pes, dataset, tmp_path, format):
    before = set(tmp_path.rglob("*"))
    out = exported(pes, dataset, format)
    assert all(path.is_relative_to(out) for path in set(tmp_path.rglob("*")) - before)
    report, episodes = imported(pes, out)
    assert (report["format"], report["notes"]) == (format, [])
    assert_same(episodes, open_dataset(dataset).episodes)


@FORMATS
def test_cameras_with_alike_or_reserved_names_stay_apart(pes, tmp_path, format):
    names = ("слева", "справа", "Top", "top", "action", "state", "robot0_eef_pos")
    dataset = make_dataset(tmp_path / "data", make_setup(names, size=16), episodes=3, steps=2)
    _, episodes = imported(pes, exported(pes, dataset, format))
    assert_same(episodes, open_dataset(dataset).episodes)


def test_a_large_lerobot_export_is_spread_over_files(pes, dataset, monkeypatch):
    monkeypatch.setattr("pes_models.exchange.lerobot.writer._FILE_MB", 0)
    out = exported(pes, dataset, "lerobot")
    assert len(list(out.glob("data/*/*.parquet"))) == 3
    assert_same(imported(pes, out)[1], open_dataset(dataset).episodes)


def test_a_simulated_task_makes_the_round_trip_through_robosuites_frames(pes, tmp_path):
    setup = replace(make_setup(task="lift"), robot="Panda", render_quality="fast")
    dataset = rich_dataset(tmp_path / "data", setup)
    _, episodes = imported(pes, exported(pes, dataset, "robomimic"))
    assert_same(episodes, open_dataset(dataset).episodes)


def test_a_robomimic_file_comes_back_with_its_own_observations(pes, samples):
    report, _ = imported(pes, samples / "robomimic/images.hdf5", "--size", 32)
    out = exported(pes, samples / report["path"], "robomimic")
    with h5py.File(samples / "robomimic/images.hdf5") as theirs, h5py.File(out) as ours:
        assert list(ours["mask/valid"]) == list(theirs["mask/valid"])
        for key, values in ours["data/demo_1/obs"].items():
            assert np.allclose(values, theirs["data/demo_1/obs"][key], atol=1e-4), key


def test_what_was_edited_after_the_export_is_not_undone(pes, dataset):
    out = exported(pes, dataset, "robomimic")
    with h5py.File(out, "r+") as file:
        file["data/demo_0/actions"][:, 2] = 0.5
        file["mask/valid"][0] = b"demo_2"
    report, episodes = imported(pes, out)
    originals = open_dataset(dataset).episodes
    assert (episodes[0].action[:, 2] == 0.5).all()
    assert np.allclose(episodes[0].pose, originals[0].pose)
    assert [one.id == old.id for one, old in zip(episodes, originals, strict=True)] == [0, 1, 1]
    assert list(map(is_held_out, episodes)) == [False, False, True]
    assert "demo_0" in report["notes"][0]


@FORMATS
def test_some_cameras_of_an_export_can_be_taken(pes, dataset, format):
    out = exported(pes, dataset, format)
    _, episodes = imported(pes, out, "--cameras", "/root+é")
    original = open_dataset(dataset).episodes[0]
    assert (episodes[0].id, list(episodes[0].images)) == (original.id, ["/root+é"])
    assert np.array_equal(episodes[0].images["/root+é"], original.images["/root+é"])
    assert "does not apply" in refusal(pes, out, "--actions", "motion")


@FORMATS
def test_only_an_earlier_export_is_replaced_and_only_by_force(pes, dataset, format):
    def message(out, *options):
        return pes.refused("export", dataset, "--format", format, "--out", out, *options)

    assert "--force" in message(exported(pes, dataset, format))
    exported(pes, dataset, format, "--force")
    assert "destroy" in message(dataset, "--force")
    assert "destroy" in message(dataset / "episode_000001.h5", "--force")


def test_a_dataset_is_not_taken_for_a_policy(pes, dataset):
    out = dataset.with_name("out")
    assert "is a dataset" in pes.refused("export", dataset, "--format", "onnx", "--out", out)
