from dataclasses import replace

import h5py
import numpy as np
import pytest

from pes_models.dataset.episode_file import read_episode, write_episode
from pes_models.dataset.folder import DatasetWriter, episode_paths, open_dataset
from pes_models.errors import InputError
from tests.support.synthetic import (
    make_dataset,
    make_episode,
    make_setup,
    replay_episode,
    write_dataset,
)


def test_an_episode_is_read_as_it_was_written(tmp_path):
    episode = replay_episode(make_episode(), make_setup(("a/b", "c+blur")), 0.002, "slipped")
    episode = replace(episode, extras={"joints": np.ones((8, 7))}, success=None)
    write_episode(episode, tmp_path / "episode.h5")
    read = read_episode(tmp_path / "episode.h5")
    for name in ("id", "setup", "success", "scene"):
        assert getattr(read, name) == getattr(episode, name)
    for name in ("stamps_s", "pose", "gripper_width_m", "target", "action", "extras"):
        np.testing.assert_equal(getattr(read, name), getattr(episode, name))
    np.testing.assert_equal(dict(read.images), episode.images)
    np.testing.assert_equal(vars(read.replay), vars(episode.replay))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"pose": np.zeros((8, 6))}, "'pose' has shape"),
        ({"action": np.full((8, 7), np.nan)}, "NaN"),
    ],
)
def test_a_malformed_episode_is_not_written(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        write_episode(replace(make_episode(), **change), tmp_path / "episode.h5")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_a_truncated_episode_is_refused_by_name(tmp_path, pes, kept):
    file = episode_paths(make_dataset(tmp_path / "data", episodes=2))[1]
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    status, _, message = pes.run("info", file.parent)
    assert status == 2
    assert f"{file} is damaged" in message


@pytest.mark.parametrize("name", ["action", "images/1", "header"])
def test_an_edited_episode_is_refused_by_name(tmp_path, pes, name):
    file = episode_paths(make_dataset(tmp_path / "data", episodes=2))[1]
    with h5py.File(file, "r+") as content:
        old = content[name][()]
        content[name][()] = old.replace(b"reach", b"teach") if name == "header" else old + 1
    status, _, message = pes.run("info", file.parent)
    assert status == 2
    assert str(file) in message
    assert "checksum" in message


def test_a_newer_episode_format_is_refused(tmp_path, pes):
    file = episode_paths(make_dataset(tmp_path / "data", episodes=1))[0]
    with h5py.File(file, "r+") as content:
        content.attrs["format_version"] = 99
    assert "format_version 99" in pes.refused("info", file.parent)


def test_recording_resumes_and_each_finished_episode_is_readable_at_once(tmp_path):
    path = make_dataset(tmp_path / "data", episodes=2)
    (path / ".episode_000002.0a1b.partial.h5").write_bytes(b"cut off by a kill")
    added = make_episode(seed=7)
    DatasetWriter(path, make_setup()).add(added)
    assert [episode.id for episode in open_dataset(path).episodes][2:] == [added.id]


def test_a_dataset_holds_one_setup(tmp_path):
    path = make_dataset(tmp_path / "data", episodes=1)
    with pytest.raises(InputError, match="cameras"):
        DatasetWriter(path, make_setup(("front",)))
    write_episode(make_episode(make_setup(rate_hz=10.0)), path / "episode_000009.h5")
    with pytest.raises(InputError, match="rates differ"):
        open_dataset(path)


def test_the_last_usable_replay_of_a_source_counts(tmp_path):
    source, setup = make_episode(), make_setup()
    tries = [(0.003, None), (0.001, None), (0.002, "rejected")]
    path = write_dataset(tmp_path / "data", [replay_episode(source, setup, *one) for one in tries])
    assert open_dataset(path).by_source()[source.id].replay.position_error_m[0] == 0.001


def test_info_counts_a_dataset(tmp_path, pes):
    report = pes.json("info", make_dataset(tmp_path / "data", episodes=3, steps=5))
    assert (report["kind"], report["episodes"], report["steps"]) == ("dataset", 3, 15)
    assert "cameras: [front, side]" in pes.run("info", tmp_path / "data")[1]


def test_info_refuses_what_it_cannot_describe(tmp_path, pes):
    assert "no episodes and no policy" in pes.refused("info", tmp_path)
    assert "does not exist" in pes.refused("info", tmp_path / "absent")
